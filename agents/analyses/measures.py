"""Steps in which code measures and the engine tests: their design, and what the placebo runs of them."""

from collections.abc import Collection, Mapping
from typing import Any

from nissl.agents.analyses import earlier_steps
from nissl.agents.inputs import run_folder
from nissl.agents.jobs import launching
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Step
from nissl.designs.parameters import DesignParameters, TableParameters
from nissl.errors import InputError
from nissl.findings import Reported
from nissl.phrases import listed
from nissl.recipes import catalog, harness
from nissl.recipes.harness import measures
from nissl.recipes.settings import as_text, checked, from_text

# On shuffled data, an equivalence or a reliability holds by right.
_TESTED = ("compare", "relate", "predict")
_LABELS = {
    "measures": "Outcome",
    "target": "Groups from",
    "factors": "Further factors",
    "predictors": "Related to",
    "covariates": "Adjusted for",
    "unit": "Unit column",
    "where": "Only rows with",
}
ENGINE = launching.calling(measures.test)


def design(texts: Mapping[str, str], unit_column: str) -> dict[str, Any]:
    """Return the settings of a design that differ from the defaults. Raises InputError unless they fix one."""
    if unknown := [name for name in texts if name not in DesignParameters.model_fields]:
        known = listed(DesignParameters.model_fields, most=30)
        raise InputError(f"A design has no setting {unknown[0]!r}. It has {known}.")
    recipe = catalog.shipped()["compare_groups"]
    values = checked(recipe, from_text(recipe, texts), by_name=True)
    values["unit"] = values["unit"] or unit_column
    found = DesignParameters.model_validate({name: values[name] for name in DesignParameters.model_fields})
    terms = [found.target, found.main_effect, *found.factors, *found.predictors]
    if not found.measures:
        raise InputError("A design needs `measures`: the names of the columns that the code will make.")
    if not found.unit:
        raise InputError("A design needs `unit`: the column of the independent units, or rows.")
    if found.analysis == "compare" and not any(terms) and found.against is None:
        raise InputError("A comparison needs `target`, `factors` or `against`.")
    if both := set(found.measures) & {*terms, *found.covariates, found.unit}:
        raise InputError(f"{listed(sorted(both))} is given in two roles. Each column can have only one.")
    return found.model_dump(mode="json", exclude_defaults=True)


def design_lines(step: Step) -> list[str]:
    """Return the card's lines for a design whose columns are not the data's, and so have no menus."""
    lead = ["The code only measures, and Nissl's tested statistics do the rest"] if step.is_measure else []
    return [*lead, *(f"{label}: {text}" for label, text in _shown(step).items())]


def changes(old: Step, new: Step) -> list[str]:
    before, now = _shown(old), _shown(new)
    return [
        f"{label}: {before.get(label, 'not set')} → {now.get(label, 'not set')}"
        for label in before | now
        if before.get(label) != now.get(label)
    ]


def _shown(step: Step) -> dict[str, str]:
    fields = (catalog.find(step.recipe).parameters if step.recipe else DesignParameters).model_fields
    return {
        _LABELS.get(name, name.replace("_", " ").capitalize()): "yes" if value is True else as_text(value)
        for name, value in sorted(step.parameters.items(), key=lambda each: each[0] != "measures")
        if name in fields and value != fields[name].default
    }


def table_recipes() -> list[catalog.Recipe]:
    """Return the shipped recipes that analyse one table, which may be another step's."""
    return [
        recipe
        for recipe in catalog.shipped().values()
        if list(recipe.data) == ["tables"] and issubclass(recipe.parameters, TableParameters)
    ]


def is_test(parameters: Mapping[str, Any]) -> bool:
    return parameters.get("analysis", "compare") in _TESTED


def tested_column(parameters: Mapping[str, Any], known: Collection[str]) -> str:
    """Return the `known` column whose shuffling takes away the headline's effect, or "" if there is none."""
    names = [parameters.get(name) for name in ("main_effect", "target", "related_to", "outcome")]
    names += [*parameters.get("predictors", []), *parameters.get("factors", [])]
    if parameters.get("main_effect") or parameters.get("against") is not None:
        names = names[:1]
    elif not (parameters.get("target") or parameters.get("predictors") or parameters.get("factors")):
        pair = {*parameters.get("measures", []), parameters.get("outcome", "")} - {""}
        names += sorted(pair) if len(pair) == 2 else []
    return next((name for name in names if name and name in known), "") if is_test(parameters) else ""


def for_placebo(run: Run, step: Step, code: str, real: Reported) -> tuple[str, Reported]:
    """Return the script that the placebo is to run for a step, and what that script reports on the real data.

    Where the engine tests a table, the script makes that table anew, and also those that it came from. A measure
    that was fitted to the labels would otherwise keep its fit to the real ones, and pass.
    """
    if not (step.is_measure or step.takes_table):
        return code, real
    predictors = step.parameters.get("predictors", [])
    if step.parameters.get("analysis") == "relate" and step.target in predictors:
        # The others keep their effects, so the test must be of the target alone.
        others = [
            *step.parameters.get("covariates", []),
            *(each for each in predictors if each != step.target),
        ]
        alone = step.parameters | {"predictors": [step.target], "covariates": others}
        step = step.model_copy(update={"parameters": alone})
    stages = {(each["name"], each["script"]): each for each in _stages(run, step, code, "tested")}
    return launching.calling(measures.in_turn, list(stages.values())), Reported(findings=real.findings[:1])


def _stages(run: Run, step: Step, code: str, name: str) -> list[measures.Stage]:
    stages, inputs = [], {}
    for each in earlier_steps.inputs(run, step):
        # A steered search cannot be repeated without its Controller. Its tables stay mounted.
        if not each.step.parameters.get("rounds"):
            folder = f"{each.run.id}-{each.part.number}"
            is_shipped = catalog.is_shipped_name(each.step.recipe, each.step.version)
            stored = "" if is_shipped else run_folder.stored_script(each.part, each.run.id)
            stages += _stages(each.run, each.step, stored or catalog.find(each.step.recipe).source, folder)
            inputs[each.variable] = folder
            if step.takes_table:
                inputs[harness.TABLE] = f"{folder}/{step.parameters['table']}"
    script = launching.handing(code, harness.run) if step.recipe else code
    own = measures.Stage(name=name, script=script, parameters=step.parameters, inputs=inputs)
    if not step.is_measure:
        return [*stages, own]
    # As in a run, the engine's files come to lie beside the script's.
    table = {harness.TABLE: f"{name}/{measures.MEASURED}"}
    return [*stages, own, measures.Stage(name=name, script=ENGINE, parameters=step.parameters, inputs=table)]
