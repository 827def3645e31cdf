"""Default windows, and trials cut into the same bins."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.data.sessions.trials import START, STOP, Trials
from nissl.errors import InputError
from nissl.findings import Preview
from nissl.parameters import TrialContrast
from nissl.phrases import counted
from nissl.spikes.aligned import Aligned, align
from nissl.spikes.parameters import Course, Window
from nissl.stats import MIN_PER_CLASS

MAX_BINS = 200
_WIDTHS = np.outer([0.001, 0.01, 0.1, 1, 10, 100], [1, 2, 2.5, 5]).ravel().round(4)
_MOST = 0.9


@dataclass(frozen=True)
class Chosen:
    """Aligned trials, and the parameters that were filled in to get them."""

    aligned: Aligned
    settled: dict[str, Any]

    def preview(self, title: str, *method: str, pace: float = 0) -> Preview:
        default = ["No window was named, so this one is a default."] if "stop" in self.settled else []
        return self.aligned.preview(title, *default, *method, pace=pace, **self.settled)


@dataclass(frozen=True)
class Binned(Chosen):
    """Every trial covers every bin. `edges` are seconds from the event."""

    edges: Floats

    @property
    def width(self) -> float:
        return float(self.edges[1] - self.edges[0])

    @property
    def times(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def rates(self) -> Floats:
        """Return spikes per second, trials by bins by units."""
        return self.aligned.binned(self.edges)


def task_events(source: Trials) -> dict[str, float]:
    """Return the events that most trials have, in order, with their typical time from the trial's start."""
    return {
        each.name: each.typical
        for each in source.events
        if each.name not in (START, STOP) and source.times[each.name].notna().mean() >= _MOST
    }


def trials_of(data: Dataset, contrast: TrialContrast) -> Trials:
    return data.session(contrast.session).using(contrast.intervals, contrast.sample_rate or None).trials


def choose(data: Dataset, parameters: Window, planning: bool = False) -> Chosen:
    """Select trials and units, in a default window where the parameters name none."""
    settled = default_window(trials_of(data, parameters), parameters)
    aligned = align(
        data.session(parameters.session), parameters.model_copy(update=settled), planning=planning
    )
    aligned.trials.require(MIN_PER_CLASS, groups=2 if parameters.target else 1)
    return Chosen(aligned, settled)


def default_window(source: Trials, asked: Window) -> dict[str, Any]:
    events = task_events(source)
    first, *later = events or [START]
    found: dict[str, Any] = {} if asked.event else {"event": first}
    usual = type(asked).model_fields
    if asked.until or (asked.start, asked.stop) != (usual["start"].default, usual["stop"].default):
        return found
    if not asked.event and not events and STOP in source.times and source.times[STOP].notna().mean() >= _MOST:
        return found | {"start": 0.0, "until": STOP, "stop": 0.0}
    span = 0.0 if asked.event or not later else events[later[-1]] - events[first]
    return found | {"stop": round(span + 1, 1)} if span or not asked.stop else found


def choose_bins(data: Dataset, parameters: Course, planning: bool = False, least_units: int = 1) -> Binned:
    """Do what `choose` does, cut to the bins that nine trials in ten cover. Shorter trials are left out."""
    chosen = choose(data, parameters, planning)
    aligned = chosen.aligned
    if (units := len(aligned.spikes.times)) < least_units:
        raise InputError(f"This needs at least {least_units} units recorded together, and has {units}.")
    lengths = aligned.stops - aligned.starts
    length = float(np.quantile(lengths, 1 - _MOST, method="lower"))
    width = parameters.bin or float(_WIDTHS[np.abs(np.log(20 * _WIDTHS / length)).argmin()])
    bins = aligned.count_bins(width, length, MAX_BINS)
    aligned = without(aligned, lengths < bins * width - 1e-6, "shorter than the common window")
    aligned.trials.require(MIN_PER_CLASS)
    cut = f", cut to the first {counted(bins, 'bin')}" if np.median(lengths) > (bins + 0.5) * width else ""
    aligned = replace(aligned, window=f"{aligned.window}, in {1000 * width:g} ms bins{cut}")
    return Binned(
        aligned, chosen.settled | ({} if parameters.bin else {"bin": width}), aligned.edges(width, bins)
    )


def without(aligned: Aligned, where: ArrayLike, reason: str) -> Aligned:
    """Leave out the trials where the mask is true, and count them."""
    kept = ~np.asarray(where, dtype=bool)
    trials = aligned.trials.drop(~kept, reason)
    return replace(aligned, trials=trials, starts=aligned.starts[kept], stops=aligned.stops[kept])
