"""From finished steps to the run's answer."""

import time

from nissl.agents import learning
from nissl.agents.answering import multiple_comparisons
from nissl.agents.execution import scheduling
from nissl.agents.inputs import data_changes, run_folder
from nissl.agents.roles import interpreter
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, Part, agree
from nissl.agents.values.plans import Plan, Step, steps_named
from nissl.agents.values.same_work import has_same_evidence, is_same_work
from nissl.errors import NisslError
from nissl.findings import ALPHA
from nissl.phrases import counted, evidence, listed, number, p_value
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.imports import method_changes

_MOST_MOVED, _FEW_WARNINGS = 6, 3
_EXPLORATORY = "Exploratory:"


def conclude(run: Run) -> Answer:
    assert run.plan and run.profile and run.approved_at
    parts = [scheduling.result(run, each) for each, yes in sorted(run.decisions.items()) if yes]
    answer = Answer(parts=parts, simulated=run.profile.simulated, warnings=list(run.plan.warnings))
    earlier = runs.get(run.parent_id).answer if run.parent_id else None
    if run.is_rerun and earlier:
        _compare_rerun(run, answer, earlier)
    elif (same := _repeated(run, answer, runs.lineage(run)[:-1])) and same.answer:
        answer.exploratory = same.answer.exploratory
        answer.warnings += [text for text in same.answer.warnings if text.startswith(_EXPLORATORY)]
        answer.remarks.append(f"The main analysis is that of run {same.id}, so this is no new try.")
    elif answer.findings:
        _mark_follow_up(run, answer, earlier)
    _correct(answer, run.plan.steps)
    _say_how_checked(answer, run.plan.steps)
    if changed := data_changes.while_running(run):
        answer.is_of_changing_data = True
        answer.warnings.insert(0, changed)
    if data_changes.was_unchecked(run):
        answer.notes_on_data.append(data_changes.UNCHECKED)
    if skipped := [each for each, yes in sorted(run.decisions.items()) if not yes]:
        answer.remarks.append(f"Skipped: step {listed(skipped)}.")
    if any(not part.failure for part in parts):
        answer.notes_on_data += warnings_on_used_data(run.profile, run.plan.steps)
        answer.notes_on_data += run_folder.read_manifest(run.folder).notes
        answer.notes_on_data += run.profile.origin.credit() if run.profile.origin else []
    if not any(step.check for step in run.plan.steps):
        _put_into_words(run, answer)
    answer.offers = learning.offers(run, answer)
    answer.seconds = time.time() - run.approved_at
    return answer


def warnings_on_used_data(profile: Profile, steps: list[Step]) -> list[str]:
    """Return the profile's warnings. Those that name only tables which no step used are just counted."""
    used = {str(step.parameters.get("table", "")) for step in steps}
    others = {table.name for table in profile.tables} - used
    # A step with no table of its own may read any, and every text holds "".
    kept = [
        text
        for text in profile.warnings
        if any(name in text for name in used) or not any(name in text for name in others)
    ]
    if len(profile.warnings) - len(kept) <= _FEW_WARNINGS:
        return list(profile.warnings)
    return [*kept, f"The report has {len(profile.warnings) - len(kept)} notes on the other tables."]


def _put_into_words(run: Run, answer: Answer) -> None:
    if run.uses_model and answer.findings:
        try:
            answer.template, *answer.conclusion_templates = interpreter.interpret(run, answer)
        except NisslError as error:
            answer.remarks.append(f"The findings were not put into words. {error}")
    answer.reading = interpreter.fill(answer.template, answer) or interpreter.plain_reading(answer)
    answer.conclusions = [interpreter.fill(each, answer) for each in answer.conclusion_templates]


def _correct(answer: Answer, planned: list[Step]) -> None:
    answer.family = multiple_comparisons.corrected(answer.parts, planned)
    if not answer.family:
        return
    phrases = "; ".join(f"step {test.step}, {p_value(test.corrected)}" for test in answer.family)
    answer.remarks.append(f"Corrected for all the tests of the plan (Holm): {phrases}.")
    lost = {test.step for test in answer.family if test.p < ALPHA <= test.corrected}
    for part in answer.parts:
        if part.number in lost and (statement := part.result.statement):
            text = f"Taken alone: {statement.text}"
            part.result.statement = statement.model_copy(
                update={"verdict": "Not after correction.", "text": text}
            )
        if part.number in lost and (checked := part.result.robustness):
            part.result.robustness = checked.model_copy(
                update={"sentence": f"Taken alone: {checked.sentence}"}
            )


def _say_how_checked(answer: Answer, planned: list[Step]) -> None:
    """Steps with the same thing to say share a sentence. The report has each placebo's counts."""
    written = [
        part for part in answer.parts if not (part.recipe or part.failure or planned[part.number - 1].check)
    ]
    passed = [part for part in written if part.placebo and part.placebo.verdict == "sound"]
    unchecked = [part for part in written if not (part.placebo and part.placebo.runs)]

    def which(parts: list[Part]) -> str:
        numbers = steps_named([part.number for part in parts])
        return f"A language model wrote {numbers if len(answer.parts) > 1 else 'this analysis'}"

    if passed:
        counts = passed[0].placebo.reason if len(answer.parts) == 1 and passed[0].placebo else ""
        answer.notes_on_data.append(f"{which(passed)}, and the code passed the placebo. {counts}".strip())
    if unchecked:
        reasons = dict.fromkeys(part.placebo.reason for part in unchecked if part.placebo)
        answer.warnings.insert(0, " ".join([f"{which(unchecked)}, and no placebo was run.", *reasons]))


def _repeated(run: Run, answer: Answer, earlier: list[Run]) -> Run | None:
    """Return the last of the `earlier` runs that did the same work on the same data, and found the same."""
    for each in reversed(earlier) if answer.findings else ():
        if not each.findings or (each.source, each.brief.facts) != (run.source, run.brief.facts):
            continue
        headlines = answer.findings[0], each.findings[0]
        ours, theirs = (list(one.unskipped.values()) for one in (run, each))
        is_same = is_same_work(ours, theirs, headlines) and has_same_evidence(*headlines)
        if is_same and not data_changes.since(each, run):
            return each
    return None


def _is_repeat(run: Run) -> bool:
    return bool(run.answer and _repeated(run, run.answer, runs.lineage(run)[:-1]))


def _has_same_numbers(answer: Answer, earlier: Answer) -> bool:
    return len(answer.findings) == len(earlier.findings) and all(
        now.name == before.name and agree(now, before, 1e-9)
        for now, before in zip(answer.findings, earlier.findings, strict=True)
    )


def _compare_rerun(run: Run, answer: Answer, earlier: Answer) -> None:
    answer.exploratory = earlier.exploratory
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
            f"The numbers differ from run {run.parent_id}: {'; '.join(_moved_numbers(earlier, answer))}. "
            + " ".join(_why_moved(run)),
        )


def _why_moved(run: Run) -> list[str]:
    """Return what stayed the same in a rerun, and the changes of method since the run that it repeats."""
    assert run.plan and run.parent_id
    then = run_folder.read_manifest(runs.get(run.parent_id).folder).methods_revision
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
            elif not agree(before[name], now[name], 1e-9):
                then, today = (evidence(each[name], with_n=True) for each in (before, now))
                change = "moved in its last digits" if then == today else f"went from {then} to {today}"
                phrases.append(f"{label} {change}")
    if rest := phrases[_MOST_MOVED:]:
        return [*phrases[:_MOST_MOVED], f"and {len(rest)} more, in the two runs' findings.json"]
    return phrases or ["the findings come in another order"]


def _mark_follow_up(run: Run, answer: Answer, earlier: Answer | None) -> None:
    assert run.plan
    results = [each for each in runs.lineage(run)[:-1] if each.findings]
    answer.data_change = data_changes.since(results[-1], run) if results else ""
    # Looking again once the data has grown or been mended is a second look too.
    looks = [each for each in results if each.source == run.source and not _is_repeat(each)]
    if looks and any(each.p is not None for each in answer.findings):
        answer.exploratory = True
        is_same = not any(data_changes.since(each, run) for each in looks)
        data = "on the same data" if is_same else "on versions of this data"
        answer.warnings.append(
            f"{_EXPLORATORY} this was asked after {counted(len(looks), 'earlier result')} {data}, "
            "and its p is not corrected for that." + _counted_tries(run, answer)
        )
    before = earlier.findings[0] if earlier and earlier.findings else None
    now = next((each for each in answer.findings if before and each.name == before.name), None)
    phrases = [answer.data_change] if answer.data_change else []
    if before and now and (run.plan.changes or answer.data_change):
        if run.plan.changes:
            phrases.append(f"{'Also changed' if phrases else 'Changed'}: {'; '.join(run.plan.changes)}.")
        phrases.append(
            f"The {now.name.replace('_', ' ')} went from {number(before.value)} to {number(now.value)}."
        )
        if run.plan.changes and answer.data_change:
            phrases.append("The move may come from the data, so it does not show what that change does.")
    if phrases:
        answer.remarks.append(" ".join(phrases))


def _counted_tries(run: Run, answer: Answer) -> str:
    """Tries at one hypothesis are runs that test the same target with the same analysis."""

    def hypothesis(plan: Plan | None, found: Answer | None) -> object:
        if not (plan and found and found.findings and found.findings[0].p is not None):
            return None
        step = plan.steps[found.parts[0].number - 1]
        return step.recipe, step.target, step.parameters.get("target")

    if not (ours := hypothesis(run.plan, answer)):
        return ""
    earlier = [each for each in runs.lineage(run)[:-1] if each.source == run.source and not each.is_rerun]
    tries = 1 + sum(hypothesis(each.plan, each.answer) == ours and not _is_repeat(each) for each in earlier)
    if tries == 1:
        return ""
    corrected = p_value(min(1, tries * (answer.findings[0].p or 0)))
    return f" It is try {tries} at this hypothesis; corrected for all {tries} (Bonferroni), {corrected}."
