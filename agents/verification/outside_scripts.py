"""Someone's own script, put through the placebo."""

import re
import tokenize
from pathlib import Path

from pydantic import ValidationError

from nissl.agents.analyses import step_code
from nissl.agents.inputs import documents, sources
from nissl.agents.jobs import launching
from nissl.agents.jobs.launching import DataView
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import Step
from nissl.agents.verification import placebo, sound_analyses
from nissl.errors import InputError
from nissl.findings import Statement
from nissl.phrases import number, p_value
from nissl.placebo import judging
from nissl.placebo.outside import notebooks
from nissl.placebo.outside.claims import Claimed, read_claims
from nissl.placebo.reports import FlawKind
from nissl.recipes.harness import preludes
from nissl.recipes.reading.questions import choose

MAX_BYTES = 1_000_000
_ASKS = re.compile(
    r"\b(check|placebo|sound|spurious|verify|valid|trust|script|legit)\w*|\.(py|ipynb)\b|^\W*$", re.I
)
_MOST_LISTED = 8
# Those whose names on PyPI are not the ones that are imported.
_PACKAGES = {
    "skimage": "scikit-image",
    "cv2": "opencv-python",
    "imblearn": "imbalanced-learn",
    "umap": "umap-learn",
}
_REMEDIES: dict[FlawKind, str] = {
    "pseudoreplication": "test one value for each unit, or fit a mixed model.",
    "shared units": "hold out whole units.",
    "shared rows": "resample only inside the training folds.",
    "selection": "choose on one part of the data and test on another, or test everything and correct for it.",
    "many tests": "correct for the number of tests.",
    "best of many": "choose inside each training fold.",
    "training score": "score the model on rows that were held out.",
    "autocorrelation": "hold out long stretches of time, and take the null from shifted or swapped series.",
    "unknown": "make every choice without the held-out rows, and take the null from permuting whole units.",
}


def step_for(script: Path, target: str, unit: str) -> Step:
    if not script.is_file():
        raise InputError(f"There is no script at {script}.")
    code = _code_of(script)
    return Step(
        title=f"Check {script.name} against a placebo",
        script=code,
        check=True,
        target=target,
        unit_column=unit,
        unit=unit or "the coarsest within which the target is constant",
    )


def from_thread(run: Run) -> Step | None:
    """Return the check that a message asks for, if a script is attached to its thread."""
    assert run.profile
    scripts, words = documents.in_thread(run, *sources.SCRIPTS), run.brief.words
    earlier = next((step for step in run.brief.base if step.check), None)
    if run.brief.base and not (earlier or words.strip(" ;")):
        return None  # Steps that were offered or edited are the plan as they are.
    columns = sound_analyses.columns(run.profile)
    said = [name for name in columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words, re.I)]
    if not scripts or not (_ASKS.search(words) or (earlier and re.search(r"\b(target|unit)\b", words, re.I))):
        return None
    units = [name for name in said if re.search(rf"\b(unit|by|per)\W+(is\W+)?{re.escape(name)}", words, re.I)]
    targets = [name for name in said if name not in units] or ([earlier.target] if earlier else [])
    if len(targets) != 1:
        offered = targets or sorted(columns, key=lambda name: columns[name].kind != "category")
        if not offered:
            raise InputError("This data has no column that a placebo could shuffle.")
        question = "Which column holds what the script claims to find? The placebo shuffles it."
        targets = [choose(question, {name: name for name in offered}, run.brief.pinned)]
    return step_for(scripts[-1], targets[0], units[0] if units else earlier.unit_column if earlier else "")


def check(run: Run, number: int, step: Step, view: DataView) -> Part:
    part = step_code.perform(run, number, step, run.folder / f"step-{number}" / "attempt-1", view)
    if part.failure and not part.failure.startswith(step_code.NO_FINDING):
        part.failure, part.fault = f"The script fails on the real data. {_explained(part.failure)}", "input"
        return part
    part.failure = ""
    if judging.can_be_judged(part.result):
        script = launching.calling(preludes.watch_script, step.script, step.target, is_placebo=True)
        found = placebo.examine(run, script, part.result, view, step.target, step.unit_column, 0)
    else:
        claimed = _claimed(part)
        part.result.notes += _listing(step.script, claimed)
        found = placebo.examine_claims(run, step, claimed, view)
    text = found.reason
    if flaw := found.flaw:
        sound = sound_analyses.for_flaw(run, step, flaw)
        found = found.model_copy(update={"sound_analysis": sound})
        text += f"\n\nInstead: {_REMEDIES[flaw.kind]}" + (f" I can run: {sound.title}." if sound else "")
    part.placebo = found
    part.result.statement = Statement(verdict=f"{found.verdict.capitalize()}.", text=text)
    return part


def _code_of(script: Path) -> str:
    is_notebook = script.suffix.lower() == ".ipynb"
    # A notebook holds its figures too.
    if script.stat().st_size > (limit := MAX_BYTES * (100 if is_notebook else 1)):
        raise InputError(f"{script.name} is larger than {limit:,} bytes, the limit for a script.")
    try:
        with tokenize.open(script) as file:
            code = notebooks.as_script(file.read()) if is_notebook else file.read()
    except (SyntaxError, ValueError):
        kind = "Jupyter notebook" if is_notebook else "Python script"
        raise InputError(f"{script.name} is not a {kind} in UTF-8.") from None
    if len(code) > MAX_BYTES:
        raise InputError(f"{script.name} has more than {MAX_BYTES:,} bytes of code, the limit for a script.")
    if not code.strip():
        raise InputError(f"{script.name} {'has no code' if is_notebook else 'is empty'}.")
    return code


def _explained(failure: str) -> str:
    failure = re.sub(r"[\w.]*ScriptError: ", "", failure)
    if not (missing := re.search(r"No module named '(\w+)'", failure)):
        return failure
    package = _PACKAGES.get(missing[1], missing[1])
    return (
        f"{failure}. If that is a library, install it where Nissl runs: pip install {package}. "
        "If it is a file of your own, paste its code into the script, which is checked alone."
    )


def _claimed(part: Part) -> Claimed:
    try:
        return read_claims(part.location / "output")
    except ValidationError:  # The script has written a file of that name.
        return Claimed()


def _listing(script: str, claimed: Claimed) -> list[str]:
    """Return a note of what the script claims on the real data, line by line."""
    said = []
    for claim in claimed.claims:
        what = ", ".join(filter(None, [claim.function, claim.term]))
        if claim.chance is None:
            value = p_value(claim.values[0])
            value += f", the smallest of {claim.count:,}" if claim.count > 1 else ""
        else:
            sign = -1 if claim.chance < -1e-9 else 1
            value = f"{number(sign * claim.values[0])} against a chance of {number(sign * claim.chance)}"
        said.append(f"{notebooks.place(script, claim.line)} ({what}): {value}")
    more = f"; and {len(said) - _MOST_LISTED} more" if len(said) > _MOST_LISTED else ""
    return [f"The script's own results: {'; '.join(said[:_MOST_LISTED])}{more}."] if said else []
