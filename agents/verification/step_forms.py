"""A step as a model proposes it, and the checks in code that it passes before anyone sees it."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, Field

from nissl import sandbox
from nissl.agents.analyses import earlier_steps, measures, previews
from nissl.agents.inputs import deidentification, remote
from nissl.agents.settings import settings
from nissl.agents.store.records import Run
from nissl.agents.values.plans import SETTLED, Step
from nissl.agents.verification import placebo
from nissl.errors import InputError
from nissl.model_cache import cards, weights
from nissl.phrases import listed
from nissl.recipes import catalog
from nissl.recipes.harness.measures import MEASURED
from nissl.recipes.settings import checked, explain, from_text

MAX_STEPS = 24


class Setting(BaseModel):
    name: str
    value: str


class PlannedStep(BaseModel):
    recipe: str = Field("", description="A recipe's name, or empty if the step needs new code")
    settings: list[Setting] = Field(
        [], description="What differs from the defaults, of a recipe or of a measure's design"
    )
    title: str = Field("", description="For new code: the step in under ten words")
    task: str = Field("", description="For new code: what is measured, the one main test, and the figure")
    unit: str = Field("", description="For new code: the unit of inference, such as person or trial")
    names: list[str] = Field([], description="For new code: every column, event and trace that the task uses")
    target: str = Field("", description="For new code that tests something: what the placebo shuffles")
    unit_column: str = Field(
        "", description="The column that identifies the units, if rows are nested in them"
    )
    files: list[str] = Field(
        [], description="For new code on an archive's data: patterns of the files to download"
    )
    branch: int = Field(
        0, description="The number of the sub-question that it serves, or 0 if there are none"
    )
    needs: list[int] = Field([], description="The numbers of this plan's earlier steps whose tables it reads")
    reads: list[str] = Field([], description="Steps of earlier turns whose tables it reads, such as 3.1")
    edits: str = Field("", description="For new code: the step of an earlier turn whose script it changes")
    keeps: str = Field("", description="A step of an earlier turn to take over unchanged. Give nothing else")


def offered(run: Run) -> list[catalog.Recipe]:
    """Return the recipes that the agents may see for this data."""
    if settings().hide_recipes or not run.profile:
        return []
    return [recipe for recipe in catalog.available().values() if recipe.fits(run.profile.kinds)]


def repertoire(run: Run) -> dict[str, object]:
    """Return what a prompt that plans steps is told of the possibilities."""
    recipes = offered(run)
    # These can also take a table that another step makes.
    others = (
        [] if settings().hide_recipes else [each for each in measures.table_recipes() if each not in recipes]
    )
    return {
        "recipes": [(recipe, explain(recipe)) for recipe in (*recipes, *others)],
        "table_recipes": [each.name for each in measures.table_recipes()],
        "pretrained": pretrained(run),
        "max_steps": MAX_STEPS,
        "may_code": sandbox.isolation_problem() is None,
    }


def pretrained(run: Run) -> list[tuple[cards.Card, list[str]]]:
    """Return the fetched models that take this kind of data, with what is known against each."""
    assert run.profile
    known, shelf = f"{run.profile.name} {run.profile.citation}", weights.folder(settings().home)
    return [
        (card, cards.cautions(card, identifiers=known))
        for card in cards.CARDS.values()
        if card.modality in run.profile.kinds and weights.fetched(card.name, shelf)
    ]


def accepted(run: Run, planned: PlannedStep, number: int, branches: int) -> Step:
    """Return the step, with real counts from the data. Raises InputError with what the model has to mend."""
    if not 0 <= planned.branch <= branches or (branches and not planned.branch):
        raise InputError(f"Its branch must be {f'from 1 to {branches}' if branches else '0'}.")
    if not all(0 < earlier < number for earlier in planned.needs):
        raise InputError("It can need only steps that come before it.")
    if planned.keeps and planned.edits:
        raise InputError("A step either keeps an earlier one or edits it.")
    if planned.keeps:
        step = _kept(run, planned)
    else:
        step = _with_recipe(run, planned) if planned.recipe else _with_code(run, planned)
    return previews.previewed(run, step.model_copy(update={"branch": planned.branch}))


def _kept(run: Run, planned: PlannedStep) -> Step:
    step = earlier_steps.kept(earlier_steps.named(run, planned.keeps), planned.needs)
    is_other = planned.recipe not in ("", step.recipe) or planned.task not in (
        "",
        step.task.partition(f" {SETTLED}")[0],
        step.task,
    )
    if is_other or planned.settings or planned.reads:
        raise InputError("A kept step cannot change. Give only `keeps`, or give the step anew.")
    return step if step.recipe else step.model_copy(update={"details": [placebo_line(run, step)]})


def _with_recipe(run: Run, planned: PlannedStep) -> Step:
    if settings().hide_recipes:
        raise InputError("No recipe may be used here. Leave `recipe` empty, and write a task.")
    recipe = catalog.find(planned.recipe)
    typed = from_text(recipe, {each.name: each.value for each in planned.settings})
    reads = [earlier_steps.named(run, name) for name in planned.reads]
    starting = run.brief.pinned.get(recipe.name, {})
    if reads or planned.needs:
        takers = [each.name for each in measures.table_recipes()]
        if recipe.name not in takers or len(reads) + len(planned.needs) > 1:
            raise InputError(f"Only {listed(takers)} take another step's table, and of one step.")
        if not (typed.get("measures") or typed.get("features")):
            raise InputError("Name the columns of that table to analyse, since the data's are joined to it.")
        # What the thread has settled is about the data's own tables.
        starting, name = {}, typed.get("table") or MEASURED
        typed["table"] = f"{name.removesuffix('.csv')}.csv"
    parameters = checked(recipe, starting | typed, by_name=True)
    return Step(recipe=recipe.name, parameters=parameters, needs=planned.needs, reads=reads)


def _with_code(run: Run, planned: PlannedStep) -> Step:
    if not (planned.title and planned.task and planned.unit):
        raise InputError("A step without a recipe needs a title, a task and a unit.")
    if problem := sandbox.isolation_problem():
        raise InputError(f"New code cannot run on this machine. {problem}")
    _require_names(run, [*planned.names, planned.unit_column])
    step = Step(
        **planned.model_dump(exclude={"settings", "names", "reads", "edits", "keeps"}),
        reads=[earlier_steps.named(run, name) for name in planned.reads],
        edits=earlier_steps.named(run, planned.edits) if planned.edits else None,
    )
    if step.edits and earlier_steps.step_of(step.edits).recipe:
        raise InputError(f"Step {step.edits} ran a recipe, so it has no script to edit. Change its settings.")
    earlier_steps.starting_text(step)
    if planned.settings:
        step = _with_design(run, step, {each.name: each.value for each in planned.settings})
    return step.model_copy(update={"details": [placebo_line(run, step)]})


def _with_design(run: Run, step: Step, texts: dict[str, str]) -> Step:
    """Return a step that only measures. Where the data has what its design tests, the placebo shuffles that."""
    design, known = measures.design(texts, step.unit_column), known_names(run)
    target = measures.tested_column(design, known) or step.target
    unit = design["unit"] if design["unit"] in known - {"rows"} else step.unit_column
    return step.model_copy(
        update={
            "parameters": design,
            "target": target if measures.is_test(design) else "",
            "unit_column": unit,
        }
    )


def placebo_line(run: Run, step: Step) -> str:
    """Return what the card says of a step's placebo. Raises InputError if the data has no such target."""
    if not step.target:
        return "It has no single target to shuffle, so no placebo will be run"
    if remote.reference(run.source):
        # Most of the data is not here yet, so the profile has to do.
        _require_names(run, [name.strip() for name in step.target.split(",") if name.strip() != "events"])
        return f"Placebo: {step.target} is shuffled"
    return placebo.validate(run, deidentification.blanked_view(run), step.target, step.unit_column)


def known_names(run: Run) -> set[str]:
    """Return the names of the data's columns, events and traces, among the other words of its profile."""
    assert run.profile
    return set(_strings(run.profile.model_dump(exclude={"warnings"})))


def _require_names(run: Run, names: list[str]) -> None:
    known = known_names(run) | {""}
    for name in names:
        if name not in known:
            near = get_close_matches(name, sorted(known))
            hint = f" Did you mean {listed(map(repr, near), 'or')}?" if near else ""
            raise InputError(
                f"`names` and `unit_column` must be in the profile, which has no {name!r}.{hint}"
            )


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict):
        # Events and tasks are counted in mappings, under their names.
        counted = [key for key, inner in value.items() if type(inner) is int and isinstance(key, str)]
        return counted + [text for inner in value.values() for text in _strings(inner)]
    if isinstance(value, list | tuple):
        return [text for inner in value for text in _strings(inner)]
    return [value] if isinstance(value, str) else []
