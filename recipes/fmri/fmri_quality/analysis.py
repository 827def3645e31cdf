"""Measure head motion and tSNR in each run, and whether motion follows the task."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.mri.task.parameters import RunParameters
from nissl.phrases import counted, listed, number, p_value
from nissl.roles import Options

if TYPE_CHECKING:
    import pandas as pd

    from nissl.designs.acquired import Chosen
    from nissl.study.variables import Variable

_FD, _MOVED, _TSNR, _TASK = "framewise_displacement", "moved_volumes", "tsnr", "task_motion"
_MEASURES = Options(
    {
        _FD: ("framewise displacement", "fd", "head motion", "motion", "move", "movement"),
        _TSNR: ("tsnr", "temporal snr", "snr", "signal to noise"),
        _TASK: (
            "task correlated motion",
            "task related motion",
            "follow the task",
            "follows the task",
            "with the task",
        ),
    }
)
_LABELS = {
    _FD: ("mean framewise displacement", "mm"),
    _MOVED: ("volumes that moved", "%"),
    _TSNR: ("median tSNR", ""),
    _TASK: ("correlation of motion with the task", ""),
}
_JUMP = "largest_displacement"
_RESTLESS_MM, _MOST_MOVED, _JUMP_MM = 0.5, 20, 3


class Parameters(MeasureParameters, RunParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as framewise_displacement or tsnr"
    )
    first: Annotated[list[str], _MEASURES] = Field([], description="The measures to report first")


def _outcomes(names: "Any") -> "list[Variable]":
    from nissl.study.variables import Variable

    return [
        Variable(name=name, kind="amount", label=_LABELS[name][0], unit=_LABELS[name][1]) for name in names
    ]


def _wanted(parameters: Parameters) -> list[str]:
    if unknown := [each for each in parameters.measures if each not in _LABELS]:
        raise InputError(f"I do not measure {listed(unknown)} here. Ask for motion or tSNR.")
    return parameters.measures or [_FD, _TSNR]


def _chosen(data: "nissl.Dataset", parameters: Parameters) -> "Chosen[Any]":
    from nissl.mri.task.selection import runs_of

    chosen = runs_of(data, parameters)
    if chosen.inside:
        raise InputError("Quality is measured over whole runs, and not for some conditions.")
    return chosen


def _of_events(chosen: "Chosen[Any]", parameters: Parameters) -> set[str]:
    """Return the design's columns that stand for the task. They ask whether motion follows it."""
    names = {name for each in chosen.acquisitions.values() for name in each.factors}
    tasks = {each.content.task for each in chosen.acquisitions.values()}
    return (names | ({"task"} if len(tasks) == 1 else set())) & set(parameters.design_columns)


def _has_design(chosen: "Chosen[Any]", parameters: Parameters) -> bool:
    """Return whether groups are compared or described. A list of the runs or people is no design."""
    columns = set(parameters.design_columns) - _of_events(chosen, parameters)
    is_list = columns <= {"subject", "recording"} or (
        parameters.analysis == "describe" and columns <= {"subject", "run"}
    )
    return (
        not is_list
        or parameters.against is not None
        or (parameters.analysis == "relate" and len(parameters.measures) > 1)
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    import pandas as pd

    from nissl.designs import analysing
    from nissl.mri.runs import prepare

    chosen, outcomes, design = _chosen(data, parameters), _outcomes(_wanted(parameters)), None
    preparation, bolds = prepare(chosen), [each.content for each in chosen.acquisitions.values()]
    if _has_design(chosen, parameters) and chosen.is_downloaded:
        rows = chosen.stand_in({name: pd.DataFrame(index=[0]) for name in chosen.acquisitions}, outcomes)
        design = analysing.preview(chosen.measured(rows, outcomes), chosen.asked(parameters))
    details = ["Framewise displacement, tSNR, and whether motion follows the task", *preparation.lines(bolds)]
    return chosen.card("fMRI quality", details, design).model_copy(
        update={"seconds": preparation.seconds(bolds)}
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.analysing import analyse
    from nissl.mri.parallel import ahead
    from nissl.mri.runs import HEAD_RADIUS_MM, prepare
    from nissl.mri.task import figures, first_level, quality

    chosen, worst = _chosen(data, parameters), dict[str, Any]()
    preparation = prepare(chosen)
    next_run = ahead(chosen, partial(first_level.steadiness, preparation), lambda bold: bold.header.shape)

    def measure(acquisition: Any) -> dict[str, float]:
        run, tsnr, following = next_run()
        row, moves = {_TSNR: float(np.median(tsnr))}, run.displacement[1:]
        if run.has_motion:
            row |= {
                _FD: moves.mean(),
                _MOVED: 100 * (moves > quality.MOVED_MM).mean(),
                _JUMP: moves.max(),
            }
        if following:
            row[_TASK], row["p"] = following
        if (badness := row.get(_FD, -row[_TSNR])) > worst.get("badness", -np.inf):
            worst.update(badness=badness, run=run, tsnr=tsnr, name=acquisition.name)
        return row

    table = pd.DataFrame.from_dict(chosen.each(measure), orient="index")
    has_design = _has_design(chosen, parameters)
    chosen.report(with_exclusions=not has_design)
    preparation.report([each.content for each in chosen.acquisitions.values()])
    nissl.method(
        "measure",
        f"Framewise displacement summed the absolute changes of the six motion estimates, with rotations on a sphere "
        f"of {HEAD_RADIUS_MM} mm. tSNR was each brain voxel's mean over its standard deviation, after a quadratic "
        "trend was removed. The head's steps, by rank, were regressed on each condition's timing and response, "
        "under autocorrelated noise and with Bonferroni's correction.",
        cites=["power2012spurious"],
    )
    wanted = [each for each in _wanted(parameters) if each in table]
    if parameters.measures and wanted != parameters.measures:
        raise InputError("That needs events, and head motion from a file or from a scan of several slices.")
    nissl.save_table(table.rename_axis("recording").reset_index(), "runs")
    if has_design:
        rows = {name: table.loc[[name], wanted] for name in table.index}
        statement = analyse(chosen.measured(rows, _outcomes(wanted)), chosen.asked(parameters))
        if _FD in table and (restless := _restless(table)):
            nissl.caveat(f"Much motion in {_motion_of(table, restless)}.")
    else:
        statement = _describe(
            table, [*([_TASK] if _of_events(chosen, parameters) else []), *parameters.first, *wanted]
        )
    name = next(name for name, each in chosen.acquisitions.items() if each.name == worst["name"])
    title = f"{name}, the worst of {len(table)}" if len(table) > 1 else name
    nissl.save_figure(figures.quality_figure(worst["run"], worst["tsnr"], title), "quality")
    return statement


def _restless(table: "pd.DataFrame") -> list[str]:
    """Return the runs with much motion, the worst first. A few large jumps hardly raise a mean."""
    excess = (table[[_FD, _MOVED, _JUMP]] / [_RESTLESS_MM, _MOST_MOVED, _JUMP_MM]).max(axis=1)
    return list(excess[excess > 1].sort_values(ascending=False).index)


def _motion_of(table: "pd.DataFrame", runs: list[str]) -> str:
    own = table.loc[runs]
    return listed(
        f"{name} (mean {number(mean)} mm, largest step {number(jump)} mm)"
        for name, mean, jump in zip(runs, own[_FD], own[_JUMP], strict=True)
    )


def _describe(table: "pd.DataFrame", wanted: list[str]) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.mri.task.quality import MOVED_MM

    said, doubts = {}, []
    for name in (
        each
        for each in dict.fromkeys([*sorted(wanted, key=lambda each: each != _TASK), *_LABELS])
        if each in table
    ):
        own = table[name].dropna()
        if name == _TASK:
            p = np.minimum(table["p"].dropna() * len(own), 1)
            r, following = own[table["p"].idxmin()], list(p.index[p < ALPHA])
            nissl.record(name, r, p=p.min(), n=len(own))
            evidence = f"(largest r = {number(r)}, corrected {p_value(p.min())})"
            said[name] = (
                f"Motion follows the task in {listed(following, most=4)} {evidence}."
                if following
                else f"There is no evidence that motion follows the task {evidence}."
            )
            doubts += ["Motion follows the task."] if following else []
            continue
        label, unit = _LABELS[name]
        mean = nissl.record(name, own.mean(), n=len(own)).value
        spread = (
            f", from {number(own.min())} to {number(own.max())} over {counted(len(own), 'run')}"
            if len(own) > 1
            else ""
        )
        said[name] = f"The {label} is {number(mean)}{unit and f' {unit}'}{spread}."
        if name == _MOVED:
            said[name] = f"{f'{mean:.1f}% of volumes' if mean else 'No volume'} moved by over {MOVED_MM} mm."
    if _FD not in table:
        doubts.append("Motion is not known.")
        said[_FD] = "Motion cannot be estimated from these images, and no file gives it."
    else:
        jump = nissl.record(_JUMP, table[_JUMP].max(), n=int(table[_JUMP].count())).value
        if restless := _restless(table):
            doubts.append(f"Much motion in {counted(len(restless), 'run')}.")
            limits = f"A mean over {_RESTLESS_MM} mm, a step over {_JUMP_MM} mm, or {_MOST_MOVED}% of volumes moved"
            said["restless"] = f"{limits}: {_motion_of(table, restless)}."
        elif len(table) > 1:
            said["most"] = f"The most motion is in {_motion_of(table, list(table[_FD].nlargest(3).index))}."
        else:
            said["most"] = f"The largest step is {number(jump)} mm."
    write_up.results(*said.values())
    return Statement(verdict=" ".join(doubts) or "No run has much motion.", text=" ".join(said.values()))
