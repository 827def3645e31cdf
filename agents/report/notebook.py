"""A notebook that repeats a run. Foreign text enters it only inside a fence or as a Python literal."""

import json
import re
import textwrap
from pprint import pformat
from typing import Any, Literal

from nissl.agents.report.evidence import Analysis, RunEvidence
from nissl.agents.settings import settings
from nissl.agents.values.plans import downloads

Cell = tuple[Literal["markdown", "code"], str]

_FOLDER = "nissl-notebook"
_FOREIGN = (
    "**This notebook holds code that a language model wrote or that someone sent in.** It runs in Nissl's sandbox, "
    "on blanked data. Where the machine has no sandbox it is refused, unless you read it and pass `trust=True` to "
    "`Replay`: it then runs with your rights and the network."
)
_READS = (
    "# This step reads tables that an earlier run made. Where Nissl does not have that run, run its notebook first,\n"
    "# and give the folder of its step in place of tables_of.\n"
)
_IMPORTS = """\
import shutil
from pathlib import Path

from IPython.display import Image, display

import nissl"""
_FETCH = """\
from nissl.archives import Archives, parse

FILES = {files}
PARTS = {parts}

archives = Archives(FOLDER / "cache", cap_bytes=10**13, range_above={range_above})
listing = archives.listing(parse(DATA))
data = FOLDER.absolute() / "data" / listing.reference.id
if not data.exists():
    archives.outline(listing, data)
archives.fetch(listing, FILES, data, PARTS).notes"""
_UNPACK = """\
data = FOLDER / "data" / Path(DATA).stem
shutil.rmtree(data, ignore_errors=True)
nissl.unzip(Path(DATA), data)"""


def compose(found: RunEvidence) -> str:
    import nbformat

    cells = [*_opening(found), *(cell for each in found.analyses for cell in _step(each)), *_closing(found)]
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
        "cells": [
            {"cell_type": kind, "id": f"cell-{at}", "metadata": {}, "source": source}
            | ({"outputs": [], "execution_count": None} if kind == "code" else {})
            for at, (kind, source) in enumerate(cells)
        ],
    }
    return str(nbformat.writes(nbformat.from_dict(notebook))) + "\n"  # type: ignore[no-untyped-call]


def _opening(found: RunEvidence) -> list[Cell]:
    origin, versions = found.profile.origin, found.manifest.versions
    introduction = [
        f"# Run {found.run.id}",
        _fenced(found.run.question),
        "This notebook repeats the run and checks that the numbers are the same. It needs `nissl` in the "
        f"kernel, and leaves its results in the folder `{_FOLDER}`. The run used:",
        _fenced(", ".join(f"{name} {version}" for name, version in versions.items())),
    ]
    if found.answer.simulated:
        introduction.append("**Simulated data.** The effect was planted; nobody was recorded.")
    if any(map(_has_foreign_code, found.finished)):
        introduction.append(_FOREIGN)
    source = origin.reference if origin else found.manifest.source
    data = (
        repr(source) if origin or source == found.run.source else f"nissl.Replay.source_of({found.run.id!r})"
    )
    hint = "" if origin else "# Change this if the data lies elsewhere on this machine.\n"
    cells: list[Cell] = [
        ("markdown", "\n\n".join(introduction)),
        ("code", f"{_IMPORTS}\n\nFOLDER = Path({_FOLDER!r})"),
        ("code", f"{hint}DATA = {data}\nSEED = {found.manifest.seed}"),
    ]
    ready = _fetching(found) if origin else _UNPACK if source.lower().endswith(".zip") else "data = DATA"
    facts = [f"{fact.key}={fact.value}" for fact in found.run.brief.facts]
    start = f"replay = nissl.Replay(data, SEED, FOLDER, simulated={found.profile.simulated}, facts={facts!r})"
    return [*cells, ("code", ready), ("code", start)]


def _has_foreign_code(analysis: Analysis) -> bool:
    rounds = _parameters(analysis).get("steering", [])
    return not _shipped_recipe(analysis) or any(each["code"] for each in rounds)


def _shipped_recipe(analysis: Analysis) -> str:
    return analysis.part.recipe if analysis.is_shipped else ""


def _parameters(analysis: Analysis) -> dict[str, Any]:
    return dict(json.loads((analysis.part.location / "parameters.json").read_bytes(), parse_constant=str))


def _fetching(found: RunEvidence) -> str:
    files, parts = downloads([each.step for each in found.finished])
    return _FETCH.format(files=pformat(files), parts=parts, range_above=int(settings().range_above_mb * 1e6))


def _step(analysis: Analysis) -> list[Cell]:
    step, part = analysis.step, analysis.part
    text = [f"## Step {part.number}", _fenced(part.title, step.task)]
    if part.failure:
        return [("markdown", "\n\n".join([*text, "It failed, and is not repeated.", _fenced(part.failure)]))]
    if analysis.doubt:
        reason = [part.placebo.reason] if part.placebo and analysis.is_spurious else []
        text += [f"**This result is {analysis.doubt}.**", _fenced(*reason, *part.objections)]
    cells: list[Cell] = [("markdown", "\n\n".join(text))]
    if not (shipped := _shipped_recipe(analysis)):
        code = (part.location / "analysis.py").read_text(encoding="utf-8")
        cells.append(("code", f"%%writefile {_FOLDER}/step-{part.number}.py\n{code}"))
    sources = [
        *map(str, step.needs),
        *(f"nissl.Replay.tables_of({each.run!r}, {each.step})" for each in step.reads),
    ]
    inputs = ", ".join(f"{name!r}: {source}" for name, source in zip(step.input_names, sources, strict=True))
    running = (
        (_READS if step.reads else "")
        + (f"inputs = {{{inputs}}}\n" if inputs else "")
        + f"parameters = {pformat(_parameters(analysis), sort_dicts=False)}\n"
        f"for figure in replay.run({part.number}, parameters, recipe={shipped or bool(part.recipe)!r}"
        f"{', inputs=inputs' if inputs else ''}):\n"
        "    display(Image(figure.read_bytes(), format='png', width=700))"
    )
    return [*cells, ("code", running)]


def _closing(found: RunEvidence) -> list[Cell]:
    recorded = {
        part.number: [each.model_dump(exclude_none=True) for each in part.result.findings]
        for _, part, _ in found.finished
    }
    if not recorded:
        return []
    return [
        ("markdown", "## Comparison with the recorded findings"),
        ("code", f"RECORDED = {pformat(recorded, sort_dicts=False)}\nreplay.compare(RECORDED)"),
    ]


def _fenced(*texts: str) -> str:
    """Neither Markdown nor HTML nor mathematics is read inside a fence, and only a longer one closes it."""
    body = "\n".join(textwrap.fill(line, 100) for text in texts for line in text.splitlines())
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}" if body else ""
