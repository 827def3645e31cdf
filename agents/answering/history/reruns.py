"""Whether a rerun gave the numbers of the run that it repeats, and if not, why."""

from nissl.agents.answering.history.matching import TOLERANCE
from nissl.agents.inputs import run_folder
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, agree
from nissl.phrases import evidence
from nissl.recipes import catalog
from nissl.recipes.imports import method_changes

DIFFER = "The numbers differ"
_MOST_MOVED = 6


def compare(run: Run, answer: Answer, first: Run) -> None:
    earlier = first.answer
    assert earlier
    answer.exploratory, answer.exploratory_steps = earlier.exploratory, earlier.exploratory_steps
    for part, before in zip(answer.parts, earlier.parts, strict=True):
        # It is the same code, so what was established about it still holds.
        part.method, part.objections, part.placebo = (
            before.method,
            before.objections,
            part.placebo or before.placebo,
        )
    if _has_same_numbers(answer, earlier):
        answer.template, answer.conclusion_templates = earlier.template, earlier.conclusion_templates
        answer.remarks.append(f"Every number is the same as in run {run.parent_id}.")
    elif not any(part.failure for part in answer.parts):
        answer.warnings.insert(
            0,
            f"{DIFFER} from run {run.parent_id}: {'; '.join(_moved_numbers(earlier, answer))}. "
            + " ".join(_why_moved(run, first)),
        )


def _has_same_numbers(answer: Answer, earlier: Answer) -> bool:
    return len(answer.findings) == len(earlier.findings) and all(
        now.name == before.name and agree(now, before, TOLERANCE)
        for now, before in zip(answer.findings, earlier.findings, strict=True)
    )


def _why_moved(run: Run, first: Run) -> list[str]:
    """Return what stayed the same in a rerun, and the changes of method since the run that it repeats."""
    assert run.plan
    then = run_folder.read_manifest(first.folder).methods_revision
    reasons = ["Its data, parameters and seed were used with the methods of this version of Nissl."]
    for step in run.plan.steps:
        if not catalog.is_shipped_name(step.recipe, step.version):
            reasons += method_changes.since(then, step.script)
        elif then < method_changes.REVISION:
            reasons.append("The changelog lists what has changed, under “Defaults that change results”.")
    return list(dict.fromkeys(reasons))


def _moved_numbers(earlier: Answer, answer: Answer) -> list[str]:
    """Return a phrase for each finding that has changed, gone or come. Beyond a few, the rest are counted."""
    phrases = []
    for old, new in zip(earlier.parts, answer.parts, strict=True):
        before, now = ({each.name: each for each in part.result.findings} for part in (old, new))
        for name in before | now:
            label = name.replace("_", " ") + (f" of step {new.number}" if len(answer.parts) > 1 else "")
            if name not in now:
                phrases.append(f"{label} is no longer reported")
            elif name not in before:
                phrases.append(f"{label} is new")
            elif not agree(before[name], now[name], TOLERANCE):
                then, today = (evidence(each[name], with_n=True) for each in (before, now))
                change = "moved in its last digits" if then == today else f"went from {then} to {today}"
                phrases.append(f"{label} {change}")
    if rest := phrases[_MOST_MOVED:]:
        return [*phrases[:_MOST_MOVED], f"and {len(rest)} more, in the two runs' findings.json"]
    return phrases or ["the findings come in another order"]
