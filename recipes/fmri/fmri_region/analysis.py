"""Measure each condition's response in a region, and its time course."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.findings import ALPHA, Preview, Statement
from nissl.mri.task.parameters import ModelParameters
from nissl.phrases import counted, evidence, listed

if TYPE_CHECKING:
    from nissl.designs.result import Result
    from nissl.mri.task.first_level import Response
    from nissl.mri.task.regions import Region
    from nissl.mri.task.selection import Task
    from nissl.study.measured import Measured

_SIGNAL, _MOTION = "signal_change", "head motion"


class Parameters(MeasureParameters, ModelParameters):
    pass


def _plan(data: "nissl.Dataset", parameters: Parameters) -> tuple["Task", "Region"]:
    from nissl.mri.task.regions import region_of
    from nissl.mri.task.selection import task_of

    task = task_of(data, parameters, each_apart=not parameters.asks_for_design)
    region = region_of(task, parameters)
    return task.prepared(region.in_template), region


def _is_of_volumes(task: "Task", parameters: Parameters) -> bool:
    """Return whether one person's conditions are tested by the model itself, and not over people or runs."""
    is_plain = parameters.analysis in ("compare", "describe") and not (parameters.ranks or parameters.against)
    return len(task.people) == 1 and not task.between and is_plain


def _is_difference(task: "Task", parameters: Parameters) -> bool:
    """Return whether the measure is one side minus the other, since people are compared or related by that."""
    return len(task.sides) == 2 and (bool(task.between) or parameters.analysis not in ("compare", "describe"))


def _table(task: "Task", parameters: Parameters, found: "dict[str, Response] | None") -> "Measured":
    """Return a row for each side in each run, or one for each run. With nothing `found` yet, values are made up."""
    from dataclasses import replace

    import pandas as pd

    from nissl.study.variables import Variable

    is_one = len(task.sides) == 1 or _is_difference(task, parameters)
    label = f"signal change ({' minus '.join(task.names)})" if is_one else "signal change"
    outcomes = [Variable(name=_SIGNAL, kind="amount", label=label, unit="%")]
    sides = pd.DataFrame(index=[0]) if is_one else pd.DataFrame({task.factor: task.names})
    rows = task.chosen.stand_in(dict.fromkeys(task.chosen.acquisitions, sides), outcomes)
    for name, each in (found or {}).items():
        values = [float(effect.value[0]) for effect in each.effects]
        rows[name][_SIGNAL] = values[0] - sum(values[1:]) if is_one else values
        rows[name][_MOTION] = each.displacement
    measured = replace(task.chosen, inside=[]).measured(rows, outcomes)
    return replace(measured, screened=[_MOTION] if found else [])


def _asked(task: "Task", parameters: Parameters) -> Parameters:
    """Return the design for that table. One value of each person, with nothing to compare it by, is set against 0."""
    asked, update = task.among_people(parameters), dict[str, Any]()
    if len(task.sides) > 1 and not _is_difference(task, parameters):
        factors = list(filter(None, [asked.target, *asked.factors]))
        update = (
            {"factors": [*asked.factors, task.factor]}
            if factors
            else {"target": task.factor, "groups": task.names}
        )
    elif not asked.target and asked.against is None and asked.analysis == "compare":
        update = {"against": 0.0}
    return asked.model_copy(update=update)


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    task, region = _plan(data, parameters)
    details = [f"Signal change and time course in {region.name}, for {listed(task.names, most=12)}"]
    if _is_of_volumes(task, parameters):
        card = task.card("Response in a region", [*details, "One person, tested over volumes"])
        return card.model_copy(update={"unit": "volume"})
    if not task.chosen.is_downloaded:
        return task.card("Response in a region", details)
    return task.card("", details, analysing.preview(_table(task, parameters, None), _asked(task, parameters)))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.figures.style import legend_below, panels
    from nissl.mri.task import first_level, fitting, quality

    task, region = _plan(data, parameters)
    is_of_volumes = _is_of_volumes(task, parameters)
    found = {
        name: each
        for own in task.each_person(partial(first_level.response, task.model, region, is_of_volumes))
        for name, each in own.items()
    }
    task.report(with_exclusions=is_of_volumes)
    region.report()
    fitting.report("arma")
    nissl.method("measure", "The model was fitted to the mean of the region's voxels.")
    quality.warn_of_motion([each.motion for each in found.values() if each.motion], task.with_motion)
    measured = _table(task, parameters, found)
    nissl.save_table(measured.table.frame, "responses")
    if is_of_volumes:
        return _of_one_person(task, region, found)

    def present(results: "Any") -> Any:
        from nissl.designs.reporting.drawing import plot_result
        from nissl.figures.captions import caption

        best: Result = results[0]
        is_joint = parameters.analysis in ("compare", "describe") and len(best.design.factors) < 3
        figure, axes = panels(1 + is_joint, height=3.8, width=8.4 if is_joint else 0)
        _plot_courses(axes[-1], task, region, found)
        axes[-1].legend(fontsize=8)
        caption(figure, f"Response in {region.name}.")
        if not is_joint:
            nissl.save_figure(figure, "time_course")
            return None
        if plot_result(axes[0], best).get_legend_handles_labels()[0]:
            legend_below(figure, axes[0])
        return figure

    statement = analyse(measured, _asked(task, parameters), present)
    return statement.model_copy(update={"text": f"In {region.name}: {statement.text}"})


def _plot_courses(axes: Any, task: "Task", region: "Region", found: "dict[str, Response]") -> None:
    """Plot and save the time courses: each person's mean, or each run's if there is one person."""
    import pandas as pd

    from nissl.figures.style import wrapped
    from nissl.mri.task.figures import plot_courses

    lags, unit = next(iter(found.values())).lags, "person" if len(task.people) > 1 else "run"
    rows = {
        (side, task.chosen.acquisitions[name].subject, name): np.interp(
            lags, each.lags, course, np.nan, np.nan
        )
        for name, each in found.items()
        for side, course in enumerate(each.courses)
    }
    courses = pd.DataFrame(rows).T.groupby(level=[0, 1 if unit == "person" else 2]).mean()
    sides = list(courses.index.get_level_values(0))
    plot_courses(axes, lags, courses.to_numpy(), sides, task.names, unit)
    axes.set_title(wrapped(region.name[0].upper() + region.name[1:], 42))
    table = courses.set_axis([f"{each:g} s" for each in lags], axis=1).rename_axis([task.factor, unit])
    nissl.save_table(table.rename(index=dict(enumerate(task.names)), level=0).reset_index(), "time_courses")


def _of_one_person(task: "Task", region: "Region", found: "dict[str, Response]") -> Statement:
    """Test each pair of sides, or the only side against the baseline, with the runs as fixed effects."""
    from itertools import combinations

    from nissl.designs.verdicts import write_up
    from nissl.figures.captions import caption
    from nissl.figures.style import colour, legend_below, panels, wrapped
    from nissl.mri.task.fitting import Effect
    from nissl.stats.correction import adjusted

    n = sum(each.volumes for each in found.values())
    effects = [Effect.mean_of(own) for own in zip(*(each.effects for each in found.values()), strict=True)]
    differences = [
        Effect.mean_of(own) for own in zip(*(each.differences for each in found.values()), strict=True)
    ]
    names = [" minus ".join(pair) for pair in combinations(task.names, 2)] or [
        f"{task.names[0]} minus baseline"
    ]
    tested = differences or effects
    ps, said = adjusted([float(each.p[0]) for each in tested]), list[str]()
    for at in sorted(range(len(tested)), key=lambda at: -abs(tested[at].t[0])):
        own, name = tested[at], f"{_SIGNAL}: {names[at]}" if said else f"{_SIGNAL}_difference"
        finding = nissl.record(name, own.value[0], interval=own.interval[:, 0], p=ps[at], n=n)
        test = write_up.tabled(
            names[at],
            finding,
            "general linear model",
            correction="Holm" if tested[1:] else "",
            t=(own.t[0], own.degrees),
        )
        write_up.results(f"In {region.name}, {names[at]} was, in percent of the signal, {test}.")
        said.append(f"{names[at]} is {evidence(finding)}")
    for name, each in zip(task.names, effects, strict=True):
        nissl.record(f"{_SIGNAL}: {name}", each.value[0], interval=each.interval[:, 0], n=n)
    nissl.caveat("This is one person, so the result need not hold for others.")

    figure, axes = panels(2, height=3.8, width=8.4)
    for at, each in enumerate(effects):
        axes[0].bar(at, each.value[0], yerr=each.interval[1] - each.value, color=colour(at), capsize=3)
    axes[0].axhline(0, color="0.4", linewidth=0.8)
    axes[0].set_xticks(
        range(len(effects)), [wrapped(each, 14) for each in task.names], rotation=45 * (len(effects) > 4)
    )
    axes[0].set(ylabel="Signal change (%)")
    caption(
        axes[0],
        f"Bars are the model's estimates with 95% intervals, from {counted(len(found), 'run')} of one person.",
    )
    _plot_courses(axes[1], task, region, found)
    legend_below(figure, axes[1])
    caption(figure, f"Response in {region.name}.")
    nissl.save_figure(figure, "region")
    is_found = min(ps) < ALPHA
    verdicts = (
        ("The conditions differ.", "No evidence of a difference.")
        if differences
        else ("It responds.", "No evidence of a response.")
    )
    family = f" That is the clearest of {len(said)} pairs, corrected by Holm." if said[1:] else ""
    return Statement(
        verdict=verdicts[not is_found], text=f"In {region.name}, in percent of the signal, {said[0]}.{family}"
    )
