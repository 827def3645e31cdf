"""From a row of measures for each scan to the card, the findings and the figure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.describe import RECORDING
from nissl.data.acquired.readers.scans import Scan
from nissl.designs import analysing
from nissl.designs.acquired import Chosen
from nissl.designs.measuring import MeasureParameters
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.figures import saving, style
from nissl.figures.captions import caption
from nissl.findings import Preview, Statement
from nissl.mri.parallel import ahead
from nissl.mri.scans.measures import Slices
from nissl.phrases import counted, listed, number
from nissl.study.measured import Measured
from nissl.study.variables import Variable

_MOST_TOLD, _MOST_DRAWN = 5, 14


@dataclass(frozen=True)
class Picture:
    """Three slices through a map that is zero outside the brain, with lines at 0.5 of each of their outlines."""

    slices: Slices
    label: str
    told: str
    colours: str = "gray"
    top: float = 0


def measure_each(
    chosen: Chosen[Scan], measure: Callable[[Scan], tuple[dict[str, float], Picture]]
) -> tuple[dict[str, pd.DataFrame], Picture]:
    """Return each scan's row, and the first one's picture."""
    pictures: list[Picture] = []
    order = [each.name for each in chosen.acquisitions.values()]
    next_scan = ahead(chosen, lambda each: measure(each.content), lambda scan: scan.shape)

    def row(acquisition: Acquisition[Scan]) -> pd.DataFrame:
        output.progress(order.index(acquisition.name) / len(order), "Measuring the scans")
        values, picture = next_scan()
        pictures[:] = pictures or [picture]
        return pd.DataFrame([values])

    return chosen.each(row), pictures[0]


def card(
    chosen: Chosen[Scan],
    asked: MeasureParameters,
    outcomes: Sequence[Variable],
    title: str,
    details: Sequence[str],
    seconds_a_scan: float,
    covariates: Sequence[Variable] = (),
) -> Preview:
    design = None
    if asked.asks_for_design:
        rows = chosen.stand_in(
            {name: pd.DataFrame(index=[0]) for name in chosen.acquisitions}, [*outcomes, *covariates]
        )
        design = analysing.preview(_measured(chosen, rows, outcomes), asked)
    seconds = seconds_a_scan * len(chosen.acquisitions)
    light = f"A light pipeline, which takes about {counted(max(1, round(seconds / 60)), 'minute')}"
    return chosen.card(title, [*details, light], design).model_copy(update={"seconds": seconds})


def conclude(
    chosen: Chosen[Scan],
    asked: MeasureParameters,
    rows: Mapping[str, pd.DataFrame],
    outcomes: Sequence[Variable],
    picture: Picture,
    name: str,
) -> Statement:
    """Describe the measures or put them through the design, and save them and the figure under `name`."""
    table = pd.concat(rows.values())
    if unseen := [each for each in outcomes if table[each.name].isna().all()]:
        what = (
            f"The scans cover too little of the brain for {listed([each.shown for each in unseen], most=4)}."
        )
        if len(unseen) == len(outcomes):
            raise InputError(what)
        output.caveat(what)
    outcomes = [each for each in outcomes if each not in unseen]
    measured = _measured(chosen, rows, outcomes)
    frame = measured.table.frame
    people = frame.groupby("subject" if "subject" in measured.ids else RECORDING)[
        [each.name for each in outcomes]
    ].mean()
    noun = "subject" if "subject" in measured.ids else "scan"
    chosen.report(with_exclusions=not asked.asks_for_design)
    if len({each.summary for each in chosen.acquisitions.values()}) > 1:
        output.caveat(
            "The scans differ in their voxels or their number of volumes, which can shift these measures."
        )
    statement = (
        analysing.analyse(measured, asked) if asked.asks_for_design else _describe(people, outcomes, noun)
    )
    saving.save_figure(_figure(picture, people, outcomes, noun), name)
    output.save_table(frame[[*measured.ids, *table.columns]], name)
    return statement


def _measured(
    chosen: Chosen[Scan], rows: Mapping[str, pd.DataFrame], outcomes: Sequence[Variable]
) -> Measured:
    return chosen.measured(rows, outcomes, "scan", {RECORDING: "scan"})


def _describe(people: pd.DataFrame, outcomes: Sequence[Variable], noun: str) -> Statement:
    told = []
    for each in outcomes:
        values = people[each.name].dropna()
        half = stats.t.ppf(0.975, len(values) - 1) * values.sem() if len(values) > 1 else np.nan
        interval = None if np.isnan(half) else (values.mean() - half, values.mean() + half)
        output.record(each.name, values.mean(), interval=interval, n=len(values))
        spread = f" (SD {number(values.std())})" if len(values) > 1 else ""
        told.append(f"{each.shown} is {number(values.mean())} {each.unit}".strip() + spread)
    whose = f"On average over {counted(len(people), noun)}" if len(people) > 1 else f"In this {noun}"
    rest = f" The table has all {len(told)} measures." if len(told) > _MOST_TOLD else ""
    text = f"{whose}, {listed(told[:_MOST_TOLD])}."
    write_up.results(text)
    return Statement(verdict="Measured.", text=text + rest)


def _figure(picture: Picture, people: pd.DataFrame, outcomes: Sequence[Variable], noun: str) -> Figure:
    figure, axes = style.panels(2, 2, height=2.9)
    top = picture.top or picture.slices.top
    for panel, axis, view in zip(axes, (2, 1, 0), ("Axial", "Coronal", "Sagittal"), strict=False):
        values, *outlines = picture.slices.cuts[axis]
        width, height = np.delete(picture.slices.voxel_mm, axis)
        shown = panel.imshow(
            values.T, picture.colours, vmin=0, vmax=top, origin="lower", aspect=height / width
        )
        for at, lines in enumerate(outlines):
            if lines.min() < 0.5 < lines.max():
                panel.contour(lines.T, [0.5], colors=style.colour(at), linewidths=0.6)
        panel.set_axis_off()
        caption(panel, f"{view} slice{', left on the left' if axis else ''}.")
        caption(panel, f"The first scan, with only the brain shown: {picture.told}.")
    figure.colorbar(shown, ax=axes[2], label=picture.label, shrink=0.8)
    alike = [each for each in outcomes if each.unit == outcomes[0].unit]
    drawn = sorted(alike, key=lambda each: -people[each.name].mean())[:_MOST_DRAWN]
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(people)) * (len(people) > 1)
    axes[3].barh(range(len(drawn)), [people[each.name].mean() for each in drawn], color="0.85")
    for at, each in enumerate(drawn):
        axes[3].plot(people[each.name], at + jitter, "o", color=style.colour(0), markersize=3)
    axes[3].set_yticks(range(len(drawn)), [style.clipped(each.shown, 26) for each in drawn])
    margin = max(0.6, (5 - len(drawn)) / 2)
    axes[3].set(ylim=(len(drawn) - 1 + margin, -margin), xlabel=outcomes[0].unit or picture.label)
    which = f" The {len(drawn)} highest of {len(alike)} are shown." if len(drawn) < len(alike) else ""
    caption(axes[3], f"Bars are means, and each dot is one {noun} (n = {len(people)}).{which}")
    return figure
