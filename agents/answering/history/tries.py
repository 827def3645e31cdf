"""Once a result is known, each new test in its thread is exploratory, and is counted."""

from collections.abc import Callable, Mapping, Sequence

from nissl.agents.answering.history import matching
from nissl.agents.answering.history.matching import Done
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import steps_named
from nissl.findings import Finding
from nissl.phrases import counted, p_value


def repeats(run: Run, answer: Answer, earlier: Sequence[Done]) -> dict[int, Done]:
    """Return the earlier run's step that first gave each repeated result, by the number of the step that repeats it."""
    steps = matching.steps_of(run, answer)
    first = matching.originals([*earlier, *steps])
    return {each.part.number: first[each] for each in steps if first[each].run is not run}


def count(run: Run, answer: Answer, earlier: Sequence[Done], data_since: Callable[[Run], str]) -> None:
    """Mark the answer's exploratory steps, and say which try each is, or that it is none."""
    steps = matching.steps_of(run, answer)
    first = matching.originals([*(each for each in earlier if each.run.source == run.source), *steps])
    distinct = list(dict.fromkeys(first.values()))
    answer.remarks += _no_new_tries(answer, repeats(run, answer, earlier))

    def looks(done: Done) -> list[Run]:
        """Looking again once the data has grown or been mended is a second look too."""
        seen = distinct[: distinct.index(first[done])]
        return list({each.run.id: each.run for each in seen if each.run is not first[done].run}.values())

    late = [each for each in steps if each.tests and looks(each)]
    answer.exploratory, answer.exploratory_steps = bool(late), [each.part.number for each in late]
    if late:
        known = max(map(looks, late), key=len)
        data = "on versions of this data" if any(map(data_since, known)) else "on the same data"
        which = "this was" if len(late) == len(steps) else _were(answer.exploratory_steps)
        lead = (
            f"Exploratory: {which} asked after {counted(len(known), 'earlier result')} {data}, "
            f"and {'its p is' if len(late) == 1 else 'their p-values are'} not corrected for that."
        )
        answer.warnings.append(" ".join(filter(None, [lead, *(_which_try(each, first) for each in late)])))


def _which_try(done: Done, first: Mapping[Done, Done]) -> str:
    own = first[done]
    tries = [
        each
        for each in dict.fromkeys(first.values())
        if each is own or (each.tests and _is_same_hypothesis(done, each, list(first)))
    ]
    if len(tries) == 1:
        return ""
    test = _what_is_tried(done, tries[: tries.index(own)])
    subject = f"Step {done.part.number}" if len(done.answer.parts) > 1 else "It"
    named = "" if test is done.tests[0] else f"{test.name.replace('_', ' ')} has "
    return (
        f"{subject} is try {tries.index(own) + 1} at {'this' if subject == 'It' else 'its'} hypothesis; "
        f"corrected for all {len(tries)} (Bonferroni), {named}{p_value(min(1, len(tries) * (test.p or 0)))}."
    )


def _what_is_tried(done: Done, before: Sequence[Done]) -> Finding:
    """Return the main test or, of a script that keeps its main test and adds another, the one that it adds."""
    main = done.tests[0]
    known = [test for each in before if matching.is_same_test(main, each.tests[0]) for test in each.tests]
    added = (test for test in done.tests if not any(matching.is_same_test(test, each) for each in known))
    return next(added, main)


def _is_same_hypothesis(done: Done, other: Done, thread: Sequence[Done]) -> bool:
    """One recipe on one target and outcome is one hypothesis. New code may stand for any recipe."""
    if done.target == other.target and not matching.is_of_another_outcome(done, other):
        has_code = not (done.step.recipe and other.step.recipe)
        if done.step.recipe == other.step.recipe or (done.target and has_code):
            return True
    edited = next((each for each in thread if each.is_named_by(done.step.edits or done.step.keeps)), None)
    return edited is not None and _is_same_hypothesis(edited, other, thread)


def _no_new_tries(answer: Answer, repeated: Mapping[int, Done]) -> list[str]:
    by_run: dict[str, list[int]] = {}
    for number, done in repeated.items():
        by_run.setdefault(done.run.id, []).append(number)
    if len(answer.parts) == 1:
        return [f"The main analysis is that of run {each}, so this is no new try." for each in by_run]
    return [
        f"{_were(numbers).capitalize()} already in run {each}, so that is no new try."
        for each, numbers in by_run.items()
    ]


def _were(numbers: Sequence[int]) -> str:
    return f"{steps_named(numbers)} {'were' if numbers[1:] else 'was'}"
