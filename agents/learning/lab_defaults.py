"""Defaults: corrections that only change parameters, kept without a language model and applied to later plans."""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from nissl.agents.analyses import previews
from nissl.agents.inputs import deidentification, profiling
from nissl.agents.jobs import misfits
from nissl.agents.messages import teaching_requests
from nissl.agents.store import runs
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.lessons import Lesson, Offer
from nissl.agents.values.plans import Plan, Step
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.parameters import Condition
from nissl.recipes import catalog, lab, reading
from nissl.recipes.lab import Default
from nissl.recipes.settings import Values, as_text, checked
from nissl.roles import Names

# These say what is asked, and not how it is analysed.
_QUESTION = {"target", "groups", "session", "task", "event", "until", "events", "units", "rounds"}
_FILES = {"table", "traces", "network", "expression", "array"}
# These are added to, and hold for every recipe on the same kind of data.
_LISTS = ("where", "unit_where", "covariates")
_WINDOW, _ANCHORS = ("start", "stop"), ("event", "until", "events")


def offers(run: Run, answer: Answer) -> list[Offer]:
    """What could be learned from a run that has just succeeded."""
    if run.audience == Audience.CONVERSATION or run.is_rerun or not run.plan:
        return []
    sound = [part for part in answer.parts if part.result.findings and not (part.failure or part.objections)]
    if any(not part.recipe and not run.plan.steps[part.number - 1].check for part in sound):
        return ["recipe"]
    return ["data_default", "lab_default"] if sound and _corrections(run)[0] else []


def propose(run: Run, for_lab: bool) -> Plan:
    taught = runs.parent(run)
    if not (taught and taught.findings):
        raise InputError("There is no finished analysis here to learn from.")
    found, tried = _corrections(taught)
    if not found:
        raise InputError(
            "That change was a try, made on seeing a result, and a try never becomes a default."
            if tried
            else "This used a recipe as it is. Correct it first, as in “we always drop the first 10 trials”."
        )
    profiling.profile(run)
    scrub = deidentification.scrubber(run).text
    if any(
        scrub(text) != text for each in found for text in [*each.words, *map(as_text, each.values.values())]
    ):
        raise InputError("The correction holds something that identifies a person, so it cannot be kept.")
    if for_lab and any(_names_rows(text) for each in found for text in each.values.get("where", [])):
        raise InputError(
            "The correction names subjects of this data set, so it can be a default only for it."
        )
    assert taught.profile
    scope = "the whole lab" if for_lab else taught.profile.name
    defaults = [
        each.model_copy(update={"source": "" if for_lab else _unversioned(taught.source)}) for each in found
    ]
    details = [f"{each.recipe}: {described(each.values)}" for each in defaults]
    details += ["Changes that were only tries are left out"] if tried else []
    details.append("Later plans say when they use it, and a question can overrule it")
    lesson = Lesson(
        done=f"This is now a default for {scope}: {'; '.join(details[: len(defaults)])}.", defaults=defaults
    )
    return Plan(steps=[Step(title=f"Keep a default for {scope}", details=details)], lesson=lesson)


def described(values: Values) -> str:
    return "; ".join(f"{name}: {as_text(value) or 'none'}" for name, value in values.items())


def applied(run: Run, step: Step) -> Step:
    """A previewed step with the defaults that its question does not overrule, and a line on each."""
    if not step.recipe or step.keeps or step.takes_table:
        return step
    recipe, lines = catalog.find(step.recipe), []
    fitting = [
        (key, each) for key, each in lab.defaults().items() if each.source in ("", _unversioned(run.source))
    ]
    # Whatever sets a parameter first keeps it: the data set's default before the lab's, the newer before the older.
    for key, default in sorted(fitting, key=lambda pair: bool(pair[1].source))[::-1]:
        if not (change := _change(recipe, step.parameters, default)):
            continue
        assert default.record
        since = time.strftime("%Y-%m-%d", time.localtime(default.record.at))
        whose = f"{'This data set' if default.source else 'The lab'}'s default {key} of {since}"
        for values in _readings(run, step, default, change):
            try:
                before = step
                step = previews.previewed(
                    run, step.model_copy(update={"parameters": checked(recipe, values)})
                )
            except InputError:
                # It is the default that does not fit, and not the recipe.
                misfits.forget(run, step)
                continue
            made = {
                name: value for name, value in step.parameters.items() if value != before.parameters.get(name)
            }
            lines.append(f"{whose} is used: {described(made)}")
            break
        else:
            lines.append(f"{whose} does not fit this data, and is not used: {described(default.values)}")
    return step.model_copy(update={"details": [*step.details, *lines]})


def _readings(run: Run, step: Step, default: Default, change: Values) -> Iterator[Values]:
    """The default as it was kept and then, for data with other names, as its words read here."""
    assert run.profile
    yield step.parameters | change
    calls = [reading.Request(step.recipe, step.parameters)]
    try:
        for words in default.words:
            calls, unused, *_ = reading.read(words, run.profile, calls)
            if unused:
                return
    except InputError:
        return
    moved = {name for name, value in calls[0].parameters.items() if value != step.parameters.get(name)}
    if len(calls) == 1 and calls[0].recipe == step.recipe and moved and moved <= change.keys():
        yield calls[0].parameters


def _change(recipe: catalog.Recipe, values: Values, default: Default) -> Values:
    fields, taught = recipe.parameters.model_fields, catalog.available().get(default.recipe)
    if not taught or not set(taught.data) & set(recipe.data):
        return {}
    change = {}
    is_anchored = all(values.get(name) == each for name, each in default.given.items())
    for name, value in default.values.items():
        if name in _LISTS and name in fields:
            spoken = {_column(each).casefold() for each in [*values[name], values.get("target") or ""]}
            if added := [each for each in value if _column(each).casefold() not in spoken]:
                change[name] = [*values[name], *added]
        elif taught.name == recipe.name and name in fields and (is_anchored or name not in _WINDOW):
            change |= {name: value} if values[name] == fields[name].default != value else {}
    return change


def _corrections(run: Run) -> tuple[list[Default], bool]:
    """What the thread's corrections changed and still stands, by recipe; and whether any change was a try."""
    assert run.plan
    found: dict[str, Default] = {}
    tried, final = False, {step.recipe: step.parameters for step in run.plan.steps if step.recipe}
    lineage = [
        each for each in runs.lineage(run) if each.plan and not each.plan.lesson and each.source == run.source
    ]
    for earlier, later in pairwise(lineage):
        assert earlier.plan and later.plan
        before = {step.recipe: step.parameters for step in earlier.plan.steps}
        for step in (each for each in later.plan.steps if each.recipe in before.keys() & final.keys()):
            values = _kept(
                catalog.find(step.recipe), before[step.recipe], step.parameters, final[step.recipe]
            )
            if values and _is_a_try(earlier, later):
                tried = True
            elif values:
                old = found.get(step.recipe, Default(recipe=step.recipe, values={}))
                joined = {
                    name: [*old.values.get(name, []), *values[name]] for name in _LISTS if name in values
                }
                found[step.recipe] = Default(
                    recipe=step.recipe,
                    values=old.values | values | joined,
                    given={name: step.parameters[name] for name in _ANCHORS if name in step.parameters},
                    words=[*old.words, teaching_requests.without_rule(later.question)],
                )
    return list(found.values()), tried


def _kept(recipe: catalog.Recipe, before: Values, after: Values, final: Values) -> Values:
    kept: dict[str, Any] = {}
    is_anchored = all(before.get(name) == after.get(name) for name in _ANCHORS)
    for name, field in recipe.parameters.model_fields.items():
        names_subject = any(isinstance(mark, Names) and not mark.cued_only for mark in field.metadata)
        if name in _LISTS:
            if added := [each for each in after[name] if each not in before[name] and each in final[name]]:
                kept[name] = added
        elif name in _QUESTION | _FILES or names_subject or (name in _WINDOW and not is_anchored):
            continue
        elif before.get(name) != after.get(name) == final.get(name):
            kept[name] = after[name]
    return kept


def _is_a_try(earlier: Run, later: Run) -> bool:
    """A change that follows a test that failed is a try, unless it is stated as a rule."""
    if teaching_requests.sounds_like_a_try(later.question):
        return True
    tested = [each.p for each in earlier.findings if each.p is not None]
    return bool(tested) and tested[0] >= ALPHA and not teaching_requests.states_rule(later.question)


def _column(text: str) -> str:
    try:
        return Condition.parse(text).column
    except ValueError:
        return text


def _names_rows(condition: str) -> bool:
    return _column(condition) in ("subject", "participant_id")


def _unversioned(source: str) -> str:
    return source if source.startswith("/") else source.partition("@")[0]
