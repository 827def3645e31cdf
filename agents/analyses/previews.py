"""A step's real counts for the plan card, from its recipe's preview."""

import time
from collections.abc import Mapping, Sequence

from nissl.agents.analyses import earlier_steps, measures
from nissl.agents.analyses.step_code import is_shipped
from nissl.agents.inputs import deidentification, remote, sources, stated_facts
from nissl.agents.jobs import launching
from nissl.agents.jobs.refusals import raise_if_failed
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Step, downloads
from nissl.errors import Ambiguous, InputError, NisslError
from nissl.findings import Preview
from nissl.recipes import catalog, harness, lab, reading
from nissl.recipes.reading.questions import choose
from nissl.recipes.slots import asking, menus
from nissl.study.facts import ASKED, Fact, in_force, in_words


def previewed(run: Run, step: Step) -> Step:
    """Return the step with real counts from the data. Raises InputError if its parameters do not fit."""
    step = step if run.is_rerun else earlier_steps.with_keeps(run, step)
    read = [
        each.step for each in earlier_steps.inputs(run, step.model_copy(update={"needs": [], "known_as": []}))
    ]
    if step.takes_table and step.needs:
        title = f"{catalog.find(step.recipe).aim.partition(',')[0]}: {step.parameters['table']}"
        unit = step.parameters.get("unit") or "found from the table"
        details = ["Its rows cannot be counted until that table is made"]
        return step.model_copy(update={"title": title, "unit": unit, "details": details})
    if step.recipe and not step.script:
        assert run.profile
        recipe = catalog.find(step.recipe, step.version if step.keeps else 0)
        if not step.takes_table:
            given = asking.completed(recipe, step.parameters, run.profile, run.brief.pinned)
            step = step.model_copy(update={"parameters": given})
        if "rounds" in step.parameters and not run.uses_model:
            # With no Controller nothing need be sealed, and every unit can be scored.
            step = step.model_copy(update={"parameters": step.parameters | {"rounds": 0}})
        step = step.model_copy(update={"version": recipe.version if recipe.is_learned else 0})
        preview, parameters = reading.settle(
            recipe,
            step.parameters,
            run.brief.pinned,
            lambda values: _preview_with_facts(run, step.model_copy(update={"parameters": values})),
        )
        _remember_answers(run, step, parameters)
        if recipe.is_learned:
            learned = time.strftime("%Y-%m-%d", time.localtime(lab.history(recipe.name)[recipe.version].at))
            preview.details.append(
                f"The lab's own recipe, learned from {recipe.origin}: version {recipe.version} of {learned}"
            )
        seconds = preview.seconds or (recipe.pace and round(recipe.pace * _gigabytes(run, preview.files)))
        shown = preview.model_dump(exclude={"settled"}) | {"parameters": parameters, "seconds": seconds}
        step = step.model_copy(update=shown)
    if not remote.reference(run.source):
        return step.model_copy(update={"files": []})
    if read and (step.takes_table or (step.is_measure and step.files)):
        # The placebo makes their tables anew.
        files, parts = downloads([step, *read])
        step = step.model_copy(update={"files": files, "parts": parts})
    return remote.priced(run, step)


def _gigabytes(run: Run, named: list[str]) -> float:
    """Return the size of the files that a preview names, or else of all. An archive's count as of equal size."""
    if run.profile and (origin := run.profile.origin):
        return origin.bytes * min(1, (len(named) or origin.files) / max(1, origin.files)) / 1e9
    source = sources.resolve(run)
    # A header's samples lie beside it, under another ending.
    wanted = {(source.path / name).with_suffix("") for name in named}
    files = [file for file in source.files if file.with_suffix("") in wanted]
    return sum(file.stat().st_size for file in files or source.files if file.exists()) / 1e9


def with_late_answers(run: Run, step: Step) -> Step:
    """Return the step once an archive's files are fetched. Raises Unclear for a doubt that only their values raise."""
    if step.script or step.takes_table or not (step.recipe and run.profile and run.profile.acquired):
        return step
    try:
        _, parameters = reading.settle(
            catalog.find(step.recipe, step.version),
            step.parameters,
            run.brief.pinned,
            lambda values: _preview_with_facts(run, step.model_copy(update={"parameters": values})),
        )
    except reading.Unclear:
        raise
    except NisslError:  # The step says so when it runs, and the others go on.
        return step
    return step.model_copy(update={"parameters": parameters})


def slot_lines(run: Run, step: Step) -> tuple[list[str], list[str]]:
    """Return the card's lines for the slots that are set, and for those at their defaults."""
    chosen, defaults = _slot_lines(run, step)
    return [*_builds_on(run, step), *chosen], defaults


def _builds_on(run: Run, step: Step) -> list[str]:
    lines = [f"Reads the tables of {each.in_words()}" for each in step.reads]
    if step.keeps:
        lines.insert(0, f"Kept unchanged from {step.keeps.in_words()}")
    elif step.edits:
        lines.insert(0, f"Edits the script of {step.edits.in_words()}")
    return [*lines, *(text.removesuffix(".") for text in earlier_steps.doubts(run, step))]


def _slot_lines(run: Run, step: Step) -> tuple[list[str], list[str]]:
    if step.is_measure or step.takes_table:
        return measures.design_lines(step), []
    if not (step.recipe and run.profile):
        return [], []
    try:
        lines = menus.card_lines(catalog.find(step.recipe, step.version), step.parameters, run.profile)
    except InputError:  # The lab has withdrawn the recipe since.
        return [], []
    # The preview says some of them itself, with the data's numbers.
    said = tuple(f"{detail.partition(': ')[0]}: " for detail in step.details)
    chosen, defaults = ([line for line in part if not line.startswith(said)] for part in lines)
    return chosen, defaults


def changes(run: Run, before: Sequence[Step], after: Sequence[Step]) -> list[str]:
    """Return how the steps differ from those that they revise, in the lab's words."""
    assert run.profile
    found = [
        change
        for old, new in zip(before, after, strict=False)
        if old.title and old.recipe and old.recipe == new.recipe
        for change in menus.changes(catalog.find(new.recipe), old.parameters, new.parameters, run.profile)
    ]
    for old, new in zip(before, after, strict=False):
        if old.is_measure and new.is_measure and new.edits:
            found += measures.changes(old, new)
    return list(dict.fromkeys(found))


def _remember_answers(run: Run, step: Step, settled: Mapping[str, object]) -> None:
    """Keep what the asker said the unit or the pairing is, so that nobody is asked about this data again."""
    answers = run.brief.pinned.values()
    said = [
        name for name in ("unit", "pairing") if settled.get(name) not in (None, step.parameters.get(name))
    ]
    facts = [
        Fact(key=name, value=str(settled[name]), by=run.asker) for name in said if settled[name] in answers
    ]
    stated_facts.remember(run, facts)


def _preview_with_facts(run: Run, step: Step) -> Preview:
    """Return the preview once the asker has said what each doubtful column is. The answers are remembered."""
    while True:
        try:
            return _preview(run, step)
        except Ambiguous as doubt:
            if doubt.parameter != ASKED:
                raise
            readings = [stated_facts.parse(each.split("; "), run.asker) for each in doubt.options]
            said = choose(doubt.question, {in_words(each): each for each in readings}, run.brief.pinned)
            if all(fact in run.brief.facts for fact in said):
                raise
            stated_facts.remember(run, said)
            run.brief = run.brief.model_copy(update={"facts": in_force([*run.brief.facts, *said])})


def _preview(run: Run, step: Step) -> Preview:
    code = catalog.find(step.recipe, step.version).source
    trusted, scrubber = is_shipped(step, code), deidentification.scrubber(run)
    view = deidentification.shipped_view(run) if trusted else deidentification.blanked_view(run)
    with launching.landing(run) as output:
        if step.takes_table:
            blanked = deidentification.blanked_view(run)
            view, _ = earlier_steps.with_inputs(run, step, blanked, output.with_name("inputs"))
        script = launching.handing(code, harness.preview)
        outcome = launching.launch(run, view, script, output, trusted=trusted, parameters=step.parameters)
        raise_if_failed(run, outcome, output, scrubber, step=step)
        found = Preview.model_validate_json((output / harness.PREVIEW).read_bytes())
    # An archive's files are fetched by these names, which are public. For local data they are dropped.
    return found.model_copy(update=scrubber.value(found.model_dump(exclude={"files"}), keys=False))
