"""A lab's recipe that fails on a run's data: why, in plain words, and the record from which it can be repaired."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from nissl import sandbox
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Step
from nissl.findings import Refusal
from nissl.phrases import counted, listed, number
from nissl.profile import Profile
from nissl.profile.tables import Column, TableProfile

_LOG_TAIL, _MOST_COLUMNS, _MOST_LEVELS = 3000, 20, 6
_QUOTED = re.compile(r"'([^']{1,80})'")
_SHAPE = re.compile(r"\((\d+(?:, ?\d+)*),?\)")


class Misfit(BaseModel, frozen=True):
    """`reason` is for people, and `log`, the end of its traceback, for whoever repairs it."""

    step: Step
    reason: str
    log: str


def noted(run: Run, step: Step, outcome: sandbox.Outcome, refusal: Refusal | None) -> str:
    """Return what to tell of a lab's recipe that has failed, and keep the record. Its inputs must be scrubbed.

    Returns "" for any other step, and for a failure that is not the recipe's: a limit, or a missing installation.
    """
    if not step.version or outcome.status != "error" or (refusal and not refusal.is_input):
        return ""
    why = refusal.text if refusal else in_plain_words(outcome.message, step, run.profile)
    reason = f"The lab's recipe {step.recipe} (version {step.version}) does not work on this data. {why}"
    # What it printed before may hold results, which must not steer the repair.
    traceback = "".join(outcome.output.rpartition("Traceback (most recent call last)")[1:])
    log = traceback if traceback.startswith("Traceback") else outcome.message
    misfit = Misfit(step=step, reason=reason, log=log[-_LOG_TAIL:])
    workspace.write(run.folder / f"misfit-{step.recipe}.json", misfit)
    if not (obstacle := obstacle_to_repair(run)):
        return reason
    return (
        f"{reason} {obstacle} You can ask again with other columns or fewer rows, or ask for another analysis. "
        f"Or edit the recipe: `nissl recipes export {step.recipe} FOLDER`, and then `nissl recipes import FOLDER`."
    )


def of(run: Run) -> list[Misfit]:
    return [
        Misfit.model_validate_json(file.read_bytes()) for file in sorted(run.folder.glob("misfit-*.json"))
    ]


def forget(run: Run, step: Step) -> None:
    """Drop the record of a recipe that has since been found to fit, with other parameters."""
    if step.version:
        (run.folder / f"misfit-{step.recipe}.json").unlink(missing_ok=True)


def can_be_repaired(run: Run) -> bool:
    return bool(of(run)) and not obstacle_to_repair(run)


def obstacle_to_repair(run: Run) -> str:
    if not settings().has_model:
        return "I cannot repair it without a language model."
    if run.audience == Audience.CONVERSATION:
        return "The whole lab shares it, so I repair it only from a public channel."
    if run.profile and run.profile.origin and not run.approved_at:
        return "I cannot repair it on an archive's data that has not been downloaded."
    return ""


def in_plain_words(error: str, step: Step, profile: Profile | None) -> str:
    """Return what a Python error means for this data, and what the data has. None of the error's text is quoted."""
    kind, _, text = error.partition(": ")
    tables = _tables(profile, step)
    columns = list({column.name: column for table in tables for column in table.columns}.values())
    given = {
        str(each).casefold()
        for value in step.parameters.values()
        for each in (value if isinstance(value, list) else [value])
    }
    used = [column for column in columns if column.name.casefold() in given]
    if name := _looked_up(kind.rpartition(".")[2], text):
        if any(name == column.name for column in columns):
            lack = f"It looks for “{name}” in a table that lacks it."
        else:
            lack = f"It looks for “{name}”, which the data does not have."
        if columns:
            lack += f" The columns are {listed((each.name for each in columns), most=_MOST_COLUMNS)}."
        return " ".join([lack, *(f"Here {_described(each)}." for each in used if each.kind == "category")])
    held = "; ".join(map(_described, used)) or "; ".join(profile.summary()[:3] if profile else [])
    return f"{_need(kind, text)} In this data, {held.rstrip('.')}." if held else _need(kind, text)


def _looked_up(kind: str, text: str) -> str:
    """Return the column, level or event that the code asked for by name."""
    names = _QUOTED.findall(text)
    if kind in ("KeyError", "UndefinedVariableError"):
        return names[0] if names else ""
    is_column = kind == "AttributeError" and names[:1] in (["DataFrame"], ["DataFrameGroupBy"], ["Series"])
    return names[-1] if is_column else ""


def _need(kind: str, text: str) -> str:
    """Return what the code took for granted, by the kind of error and by NumPy's, pandas' and Python's wordings."""
    if unpacked := re.search(r"(too many|not enough) values to unpack \(expected (\d+)", text):
        found = "more" if unpacked[1] == "too many" else "fewer"
        return f"It is written for exactly {unpacked[2]} groups or series, and found {found}."
    if kind.endswith("ValidationError") or re.search(r"\b(nan|inf|infs|nans|finite)\b", text, re.I):
        return "It met a missing or infinite value, in the data or in its own result."
    if re.search(r"\b(str|string|numeric)\b|dtype\W+object", text):
        return "It needs numbers where the data has text."
    if kind == "ZeroDivisionError" or re.search(
        r"\b(empty|zero-size|size 0|0 sample|no objects)", text, re.I
    ):
        return "It was left with no values to work on."
    if re.search(r"shape|broadcast|dimension|length|\bsize\b|\baxis\b", text, re.I) or kind == "IndexError":
        sizes = [" × ".join(re.findall(r"\d+", each)) for each in _SHAPE.findall(text)[:2]]
        clash = f": the sizes {sizes[0]} and {sizes[1]} do not match" if len(sizes) == 2 else ""
        return f"It is written for data of another shape{clash}."
    if kind == "KeyError":
        return "It looks for a row or a code that the data does not have."
    return "It stopped at a case that it was not written for."


def _tables(profile: Profile | None, step: Step) -> Sequence[TableProfile]:
    if not profile:
        return []
    of_sessions = [table for each in profile.sessions[:1] for table in (each.trials, each.units)]
    every = [table for table in (*profile.tables, profile.participants, *of_sessions) if table]
    return [table for table in every if table.name == step.parameters.get("table")] or every


def _described(column: Column) -> str:
    if column.kind == "category":
        levels = listed((level.value for level in column.levels), most=_MOST_LEVELS)
        held = f"{counted(len(column.levels), 'group')} ({levels})"
    elif column.range:
        held = f"numbers from {number(column.range[0])} to {number(column.range[1])}"
    else:
        held = "numbers" if column.kind == "number" else "text"
    return f"the column {column.name} has {held}" + (
        f", with {column.missing:,} missing" if column.missing else ""
    )
