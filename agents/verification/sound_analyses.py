"""The recipe that answers a spurious script's question soundly, as a step that a person can approve."""

import shlex
from collections.abc import Iterator
from contextlib import suppress

from nissl.agents.analyses import previews
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Step
from nissl.errors import InputError
from nissl.placebo.outside.rewriting import names_in
from nissl.placebo.reports import Flaw
from nissl.profile import Column, Profile
from nissl.recipes import catalog
from nissl.recipes.settings import as_text, checked


def for_flaw(run: Run, check: Step, flaw: Flaw) -> Step | None:
    """Return the first fitting step that this data allows without a question, or None."""
    assert run.profile
    for name, parameters in _candidates(run.profile, check, flaw):
        recipe = catalog.find(name)
        if recipe.fits(run.profile.kinds):
            with suppress(InputError):
                step = Step(recipe=name, parameters=checked(recipe, parameters, by_name=True))
                return previews.previewed(run, step)
    return None


def command(step: Step, source: str) -> str:
    fields = catalog.find(step.recipe).parameters.model_fields
    given = {key: value for key, value in step.parameters.items() if value != fields[key].default}
    settings = [word for key, value in given.items() for word in ("--set", f"{key}={as_text(value)}")]
    return shlex.join(["nissl", "recipes", "run", step.recipe, "--data", source, *settings])


def columns(profile: Profile) -> dict[str, Column]:
    tables = [profile.participants, *profile.tables, *(session.trials for session in profile.sessions)]
    return {column.name: column for table in tables if table for column in table.columns}


def _candidates(profile: Profile, check: Step, flaw: Flaw) -> Iterator[tuple[str, dict[str, object]]]:
    known, target = columns(profile), check.target
    if target not in known:
        return
    unit: dict[str, object] = {"unit": check.unit_column} if check.unit_column else {}
    written = names_in(check.script)
    numbers = [
        name
        for name, column in known.items()
        if column.kind == "number" and not column.is_scheduled and name not in (target, flaw.unit)
    ]
    # A script that runs many tests seldom names its columns, except those that it leaves out.
    named = [name for name in numbers if name in written and flaw.kind not in ("many tests", "selection")]
    measures: dict[str, object] = {"measures": named} if named else {}
    is_grouping = (
        known[target].kind != "number" or known[target].is_scheduled or len(known[target].levels) == 2
    )
    if {"eeg", "meg"} & set(profile.kinds):
        if flaw.is_score:
            yield "classify_subjects", {"target": target}
    elif flaw.kind == "autocorrelation":
        yield "decode_behaviour", {"target": target}
        if not is_grouping:
            yield "association", {"outcome": target} | measures
    elif flaw.is_score and is_grouping:
        yield "classify_rows", {"target": target} | unit
    elif is_grouping:
        yield "compare_groups", {"target": target} | measures | unit
    elif flaw.is_score:
        yield "compare_groups", {"analysis": "predict", "measures": [target]} | unit
    else:
        yield "association", {"outcome": target} | measures | unit
