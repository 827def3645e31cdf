"""Why a step's numbers differ from those of the step whose place it takes."""

from collections.abc import Mapping
from contextlib import suppress

from nissl.agents.analyses import measures
from nissl.agents.answering.history import scripts
from nissl.agents.answering.history.matching import Done
from nissl.agents.inputs import run_folder
from nissl.agents.values.plans import Step
from nissl.agents.values.same_work import DISPLAY
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.phrases import left_out, listed
from nissl.recipes import catalog
from nissl.recipes.settings import as_text
from nissl.recipes.slots import menus


def between(before: Done, now: Done) -> list[str]:
    """Return what differs between the two steps, other than the data, that can move a number."""
    return [*_facts(before, now), *_analysis(before, now), *_tables_read(before, now), *_setup(before, now)]


def exclusions(before: Done, now: Done) -> str:
    """Return sentences on who is newly left out, or else on who no longer is."""
    old, new = before.part.result.exclusions, now.part.result.exclusions
    added = left_out(each for each in new if not any(_is_same(each, one) for one in old))
    back = left_out(each for each in old if each.reason not in {one.reason for one in new})
    said = added.replace("Left out", "Newly left out", 1), back.replace("Left out", "No longer left out", 1)
    return " ".join(filter(None, said))


def _is_same(one: Exclusion, other: Exclusion) -> bool:
    """Return whether two exclusions agree. Ids count only if both have them, since an older run has none."""
    is_alike = (one.count, one.unit, one.reason) == (other.count, other.unit, other.reason)
    return is_alike and (not (one.who and other.who) or set(one.who) == set(other.who))


def _facts(before: Done, now: Done) -> list[str]:
    if before.run.source != now.run.source:
        return []
    if now.run.brief.confirmed and before.run.id == now.run.parent_id:
        return now.run.brief.confirmed
    old, new = ({fact.key: fact.in_words() for fact in each.run.brief.facts} for each in (before, now))
    withdrawn = [f"no longer stated: {words}" for key, words in old.items() if key not in new]
    return [words for key, words in new.items() if old.get(key) != words] + withdrawn


def _analysis(before: Done, now: Done) -> list[str]:
    old, new = before.step, now.step
    if old.recipe != new.recipe:
        return [
            f"the analysis is now “{now.part.title}”, and was “{before.part.title}”",
            *_design(before, now),
        ]
    if not new.recipe:
        return list(filter(None, [scripts.change(before.part, now.part), *measures.changes(old, new)]))
    versions = [f"the lab's recipe went from version {old.version} to {new.version}"]
    return [*(versions if old.version != new.version else []), *_parameters(before, now)]


def _design(before: Done, now: Done) -> list[str]:
    """Return how the designs differ, where two kinds of analysis each hand a table to the engine."""
    if not (before.outcomes and now.outcomes):
        return []
    old, new = (Step(parameters=_of_the_method(each.step.parameters)) for each in (before, now))
    return measures.changes(old, new)


def _parameters(before: Done, now: Done) -> list[str]:
    old, new = (_of_the_method(each.step.parameters) for each in (before, now))
    with suppress(InputError, OSError):  # The lab may have withdrawn the recipe since.
        recipe = catalog.find(now.step.recipe, now.step.version)
        if now.run.profile and (worded := menus.changes(recipe, old, new, now.run.profile)):
            return worded
    return [
        f"{name.replace('_', ' ')}: {_shown(old.get(name))} → {_shown(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _of_the_method(parameters: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in parameters.items() if name not in DISPLAY}


def _shown(value: object) -> str:
    return "not set" if value is None else as_text(value) or "nothing"


def _tables_read(before: Done, now: Done) -> list[str]:
    def needed(done: Done) -> list[object]:
        return [part.result.findings for part in done.answer.parts if part.number in done.step.needs]

    # To read the very table that the earlier step tested is no change of input.
    if now.step.takes_table and now.step.reads and all(map(before.is_named_by, now.step.reads)):
        return []
    if before.step.reads != now.step.reads or needed(before) != needed(now):
        return ["the results that it takes from other steps differ"]
    return []


def _setup(before: Done, now: Done) -> list[str]:
    found = ["the random seed is another"] if before.run.seed != now.run.seed else []
    if all(run_folder.has_begun(each.run) for each in (before, now)):
        old, new = (run_folder.read_manifest(each.run.folder) for each in (before, now))
        updated = [
            name for name, version in new.versions.items() if old.versions.get(name, version) != version
        ]
        if old.methods_revision != new.methods_revision and "nissl" not in updated:
            updated.append("nissl")
        if updated:
            found.append(f"another version of {listed(updated)} is installed")
    return found
