"""The facts about the data that a thread's steps have settled, which hold for each later question on it."""

import re
from itertools import takewhile

from pydantic.fields import FieldInfo

from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.plans import SETTLED, Brief, Step
from nissl.recipes import catalog
from nissl.recipes.settings import as_text, checked
from nissl.roles import Names

# These parameters say what the files leave unsaid.
_FACTS = {"unit", "rate", "sample_rate", "transposed", "coordinates", "space", "voxel_nm", "voxel_um"}
# These say which part of the data is read.
_PARTS = {"table", "traces", "network", "expression", "array", "session", "intervals"}
_FRAME_RATE = re.compile(r"(?i)(?<![\w.,])(\d+(?:\.\d+)?) ?(?:fps|frames (?:per|a) second)\b")


def recalled(run: Run) -> Brief:
    """Return the brief to plan from: with the facts that the thread has settled, and none about other data."""
    brief = run.brief
    base = brief.base if _is_on_same_source(run) else [_for_other_data(step) for step in brief.base]
    settled = {name: value for name, (_, value) in _settled(run).items()} | _unplanned_rate(run)
    starting = {
        recipe.name: {name: settled[name] for name in settled if name in recipe.parameters.model_fields}
        for recipe in (catalog.available().values() if settled else ())
    }
    pinned = {name: values for name, values in starting.items() if values} | brief.pinned
    return brief.model_copy(update={"base": base, "pinned": pinned})


def with_facts(run: Run, step: Step) -> Step:
    """Return a step for new code with the thread's facts in its task, which is all that the Coder is told."""
    if step.recipe or step.script or step.keeps:
        return step
    lines = [f"{field.description}: {as_text(value)}." for field, value in _settled(run).values()]
    if missing := [line for line in lines if line not in step.task]:
        return step.model_copy(update={"task": " ".join([step.task, SETTLED, *missing])})
    return step


def _is_on_same_source(run: Run) -> bool:
    return run.brief.base_source in ("", run.source)


def _unplanned_rate(run: Run) -> dict[str, object]:
    """Return the frame rate in the questions just before this one that got no plan, and so left it in no step."""
    refused = takewhile(lambda each: each.source == run.source and not each.plan, runs.lineage(run)[-2::-1])
    said = next((own for each in refused if (own := set(_FRAME_RATE.findall(each.brief.words)))), set())
    is_stated = any(fact.key == "rate" for fact in run.brief.facts)
    return {"rate": float(said.pop())} if len(said) == 1 and not is_stated else {}


def _settled(run: Run) -> dict[str, tuple[FieldInfo, object]]:
    """Return the latest field and value of each fact in the earlier steps, unless the Study has it stated."""
    earlier = [each for each in runs.lineage(run)[:-1] if each.source == run.source]
    steps = [step for each in earlier for step in each.unskipped.values()]
    if _is_on_same_source(run):
        steps += run.brief.base
    stated = {fact.key for fact in run.brief.facts}
    latest = {
        name: (field, step.parameters[name])
        for step in steps
        if (recipe := catalog.available().get(step.recipe))
        for name, field in recipe.parameters.model_fields.items()
        if name in _FACTS - stated and name in step.parameters
    }
    return {name: (field, value) for name, (field, value) in latest.items() if value != field.default}


def _for_other_data(step: Step) -> Step:
    """Return a step without the parameters that are true only of the data that it was planned for."""
    if not (recipe := catalog.available().get(step.recipe)):
        return step
    dropped = {
        name
        for name, field in recipe.parameters.model_fields.items()
        if not field.is_required() and (name in _FACTS | _PARTS or any(map(_names_structure, field.metadata)))
    }
    kept = {name: value for name, value in step.parameters.items() if name not in dropped}
    return step.model_copy(update={"parameters": checked(recipe, kept)})


def _names_structure(mark: object) -> bool:
    return isinstance(mark, Names) and (mark.kind in _PARTS or (mark.cued_only and mark.holds != "numbers"))
