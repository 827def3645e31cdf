"""Figures of a cohort's spectra, and of what was measured in each person."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.designs.reporting.drawing import plot_result
from nissl.designs.result import Result
from nissl.eeg.scalp.contrasts import Contrast, plot_contrasts
from nissl.figures import caption, saving
from nissl.figures.groups import plot_spectra
from nissl.figures.style import colour, grid, legend_below, wrapped
from nissl.phrases import counted, listed
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.measuring import CohortSpectra
    from nissl.eeg.per_person import MeasuredEEG

Panel = Callable[[Axes], object]
# With fewer people, a 95% interval is so wide that it would flatten the data.
FEWEST_FOR_INTERVAL = 4
_MOST_PANELS = 6


def plot_cohort_spectra(axes: Axes, spectra: "CohortSpectra") -> None:
    """Draw each group's mean spectrum, in the unit of the cohort's sensors."""
    cohort, people = spectra.cohort, spectra.cohort.people
    caption(axes, f"Power spectra at {cohort.sites}.")
    has_band = min(people.sizes) >= FEWEST_FOR_INTERVAL
    plot_spectra(axes, spectra.frequencies, spectra.power, people.labels, people.names, band=has_band)
    axes.set(title="Mean spectrum", ylabel=f"Power (dB re 1 {cohort.sensor.squared}/Hz)")


def measure_figure(
    measured: "MeasuredEEG", results: Sequence[Result], contrasts: Sequence[Contrast]
) -> Figure:
    """Return the measure's own panels, then the strongest outcomes in the order in which they were measured."""
    drawable = [each for each in results if len(each.design.factors) <= 2]
    shown = sorted(drawable[: _MOST_PANELS - len(measured.panels)], key=lambda each: each.position)
    return _figure(measured, [partial(plot_result, result=_capitalised(each)) for each in shown], contrasts)


def people_figure(measured: "MeasuredEEG", contrasts: Sequence[Contrast]) -> Figure:
    """Return the measure's own panels, then each outcome with a dot for each person and condition."""
    panels: list[Panel] = [
        partial(_plot_people, measured=measured, outcome=each) for each in measured.outcomes
    ]
    return _figure(measured, panels, contrasts)


def save_maps(measured: "MeasuredEEG", contrasts: Sequence[Contrast]) -> None:
    """Save the scalp maps of several outcomes as a figure of their own. That of one is in the main figure."""
    if measured.scalp and len(contrasts) > 1:
        count = len(measured.scalp.outcomes)
        figure, axes = grid(count, _columns(count), 3.0)
        caption(figure, "Scalp maps. Each has its own scale.")
        plot_contrasts(axes, measured.scalp, contrasts)
        saving.save_figure(figure, "scalp_maps")


def _figure(measured: "MeasuredEEG", outcomes: Sequence[Panel], contrasts: Sequence[Contrast]) -> Figure:
    panels = [*measured.panels, *outcomes]
    has_map = bool(measured.scalp and len(contrasts) == 1)
    count = len(panels) + has_map
    figure, axes = grid(count, _columns(count), 3.8 if count <= 3 else 3.3)
    what = listed((each.shown for each in measured.outcomes), most=5)
    caption(figure, f"{what[0].upper()}{what[1:]}. {measured.summary}")
    for panel, own in zip(panels, axes, strict=False):
        panel(own)
    if has_map and measured.scalp:
        plot_contrasts(axes[-1:], measured.scalp, contrasts)
    last = axes[len(panels) - 1]
    # Where lines have colours of their own, two legends in one place would contradict each other.
    if outcomes and last.get_legend_handles_labels()[0]:
        if axes[0].get_legend_handles_labels()[0]:
            axes[0].legend(fontsize=8.5)
        legend_below(figure, last)
    elif axes[0].get_legend_handles_labels()[0]:
        legend_below(figure, axes[0])
    return figure


def _capitalised(result: Result) -> Result:
    """The engine leaves a name's case alone, since it may be a column's. These are words."""
    words = result.outcome.shown
    return replace(result, outcome=result.outcome.model_copy(update={"label": words[0].upper() + words[1:]}))


def _columns(count: int) -> int:
    return 2 if count == 4 else min(count, 3)


def _plot_people(axes: Axes, measured: "MeasuredEEG", outcome: Variable) -> None:
    frame = measured.table.frame
    names = list(measured.table.meaning(measured.condition).levels.values()) if measured.condition else [""]
    places, people = range(len(names)), frame[outcome.name].groupby(frame[next(iter(measured.ids))])
    for _, values in people:
        axes.plot(places, values, color="0.75", linewidth=0.8, zorder=1)
        axes.scatter(places, values, s=22, color=[colour(at) for at in places], linewidths=0)
    axes.set_xticks(places, [wrapped(name, 3 + 24 // len(names)) for name in names])
    label = f"{outcome.shown} ({outcome.unit})" if outcome.unit else outcome.shown
    axes.set(xlim=(-0.55, len(names) - 0.45), ylabel=wrapped(f"{label[0].upper()}{label[1:]}", 28))
    joined = ", and a line joins a person's conditions" if measured.condition else ""
    caption(axes, f"Each dot is a person{joined}. With {counted(len(people), 'person')}, no test was made.")
