"""From finished steps to the run's answer."""

import time

from nissl.agents import learning
from nissl.agents.answering import multiple_comparisons
from nissl.agents.answering.history import look_ups, matching, moves, reruns, tries
from nissl.agents.answering.history.matching import Done
from nissl.agents.execution import scheduling
from nissl.agents.inputs import data_changes, run_folder
from nissl.agents.jobs import misfits
from nissl.agents.roles import interpreter
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Step, steps_named
from nissl.data.sessions.notes import gathered
from nissl.errors import NisslError
from nissl.phrases import listed
from nissl.profile import Profile

_FEW_WARNINGS = 3


def conclude(run: Run) -> Answer:
    assert run.plan and run.profile and run.approved_at
    parts = [scheduling.result(run, each) for each, yes in sorted(run.decisions.items()) if yes]
    answer = Answer(parts=parts, simulated=run.profile.simulated, warnings=list(run.plan.warnings))
    if run.is_rerun and (first := runs.parent(run)) and first.answer:
        reruns.compare(run, answer, first)
        _say_how_checked(answer, run.plan.steps)
        # Its family of tests is that of the run which it repeats.
        repeats = tries.repeats(first, first.answer, matching.before(first))
    else:
        _say_how_checked(answer, run.plan.steps)
        repeats = _set_in_thread(run, answer)
    multiple_comparisons.correct(answer, run.plan.steps, repeats)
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
    failures = " ".join(part.failure for part in parts)
    # A lab's recipe may have failed while the plan was made, which then did without it.
    answer.notes_on_data += [each.reason for each in misfits.of(run) if each.reason not in failures]
    answer.offers = learning.offers(run, answer)
    answer.seconds = time.time() - run.approved_at
    return answer


def warnings_on_used_data(profile: Profile, steps: list[Step]) -> list[str]:
    """Return the profile's warnings, less those on unused sessions. Many on unused tables are just counted."""
    warnings = _on_used_sessions(profile, steps)
    used = {str(step.parameters.get("table", "")) for step in steps}
    others = {table.name for table in profile.tables} - used
    # A step with no table of its own may read any, and every text holds "".
    kept = [
        text
        for text in warnings
        if any(name in text for name in used) or not any(name in text for name in others)
    ]
    if len(warnings) - len(kept) <= _FEW_WARNINGS:
        return warnings
    return [*kept, f"The report has {len(warnings) - len(kept)} notes on the other tables."]


def _on_used_sessions(profile: Profile, steps: list[Step]) -> list[str]:
    """Where each step names its session, that one's notes take the place of those that sum up all sessions.

    They are then in the words of the step's own notes, and so are shown once.
    """
    notes = {each.name: each.notes for each in profile.sessions}
    named = [str(step.parameters.get("session", "")) for step in steps]
    if not all(name in notes for name in named):
        return list(profile.warnings)
    on_all = gathered(notes)
    own = [note for name in named for note in notes[name]]
    return list(dict.fromkeys([*(text for text in profile.warnings if text not in on_all), *own]))


def _put_into_words(run: Run, answer: Answer) -> None:
    if run.uses_model and answer.findings:
        try:
            answer.template, *answer.conclusion_templates = interpreter.interpret(run, answer)
        except NisslError as error:
            answer.remarks.append(f"The findings were not put into words. {error}")
    answer.reading = interpreter.fill(answer.template, answer) or interpreter.plain_reading(answer)
    answer.conclusions = [interpreter.fill(each, answer) for each in answer.conclusion_templates]


def _set_in_thread(run: Run, answer: Answer) -> dict[int, Done]:
    """Count the tries and say what has moved. Returns the step that each repeated one was first, by its number."""
    earlier, changed = matching.before(run), dict[str, str]()

    def data_since(other: Run) -> str:
        if other.id not in changed:
            changed[other.id] = data_changes.since(other, run)
        return changed[other.id]

    answer.data_change = data_since(earlier[-1].run) if earlier and answer.findings else ""
    explained, unexplained = moves.report(run, answer, earlier, data_since)
    if answer.data_change and not any(answer.data_change in text for text in explained):
        answer.remarks.append(answer.data_change)
    answer.remarks += [*explained, *look_ups.moved(run, answer)]
    answer.warnings[:0] = unexplained
    tries.count(run, answer, earlier, data_since)
    return tries.repeats(run, answer, earlier)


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
