"""The design of an encoding model: task variables and events as functions of time in the trial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.columns import describe_column
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.selection.rows import MAX_GROUPS
from nissl.spikes.aligned import Aligned
from nissl.spikes.tuning import period_of
from nissl.spikes.windows import Binned, task_events, without
from nissl.stats import MIN_PER_CLASS, sequence_null
from nissl.tables.table import Table

MAX_VARIABLES = 8
KERNEL = (-0.3, 1.0)
_KNOTS, _KERNEL_KNOTS, _COMPLETE = 5, 8, 0.9


@dataclass(frozen=True)
class Predictor:
    """A model term, as trials by bins by regressors. A `blocked` one changes too seldom to be told from drift."""

    name: str
    columns: Floats
    blocked: bool = False


def tents(x: Floats, low: float, high: float, knots: int) -> Floats:
    """Return a piecewise linear basis on a new last axis."""
    place = (x[..., None] - low) / (high - low) * (knots - 1)
    return np.asarray(np.maximum(0, 1 - np.abs(place - np.arange(knots))))


def time_course(name: str, trials: int, bins: int) -> Predictor:
    """Return a predictor with a free value in each bin, for all that is locked to the aligning event."""
    return Predictor(name, np.broadcast_to(np.eye(bins), (trials, bins, bins)))


def variable(name: str, coded: Floats, bins: int) -> Predictor:
    """Return a predictor from `coded` (trials by regressors) whose weights change smoothly across the window."""
    basis = tents(np.arange(float(bins)), 0, bins - 1, min(_KNOTS, bins))
    columns = np.einsum("nc,tk->ntck", coded - coded.mean(axis=0), basis).reshape(len(coded), bins, -1)
    levels = np.unique(coded, axis=0, return_inverse=True)[1]
    if levels.max() >= MAX_GROUPS:
        levels = (coded[:, 0] > np.median(coded[:, 0])).astype(int)
    return Predictor(name, columns, blocked=not len(sequence_null(levels, 1).orders))


def event_kernel(name: str, latencies: Floats, times: Floats) -> Predictor:
    """Return a predictor for the response to an event, which is zero in trials that lack it."""
    return Predictor(name, np.nan_to_num(tents(times - latencies[:, None], *KERNEL, _KERNEL_KNOTS)))


def usual_variables(aligned: Aligned) -> list[str]:
    """Return the columns that are nearly complete and vary, without times, counters and free text."""
    table = replace(aligned.source.table, frame=aligned.source.table.frame.loc[aligned.trials.group.index])
    found = []
    for name in table.frame.columns.drop(aligned.source.times.columns, errors="ignore"):
        values, counts = table.frame[name].dropna(), table.labels(name).value_counts()
        if len(values) < _COMPLETE * len(table.frame) or counts.iloc[1:].sum() < MIN_PER_CLASS:
            continue
        counter = values.is_monotonic_increasing if values.dtype.kind in "iuf" else None
        if counter is False or 1 < len(describe_column(table, name).levels) <= MAX_VARIABLES:
            found.append(str(name))
    return found


def with_variables(binned: Binned, names: Sequence[str]) -> Binned:
    """Drop the trials that lack one of these variables."""
    if len(names) > MAX_VARIABLES:
        raise InputError(
            f"Name at most {MAX_VARIABLES} task variables as covariates, of {listed(names, most=30)}."
        )
    aligned = binned.aligned
    for name in names:
        values = aligned.source.table.frame.loc[aligned.trials.group.index, name]
        aligned = without(aligned, values.isna() | values.isin([np.inf, -np.inf]), f"no value for {name}")
    return replace(binned, aligned=aligned)


def design(
    binned: Binned, variables: Sequence[str], events: Sequence[str]
) -> tuple[list[Predictor], list[str]]:
    """Return the predictors, and the events that are locked to the aligning one and so share its time course."""
    aligned, times = binned.aligned, binned.times
    trials, source = aligned.trials, aligned.source
    predictors, locked = [], []
    for name in variables:
        coded = np.eye(len(trials.names))[trials.labels, 1:] if name == trials.target else None
        coded = _coded(source.table, name, trials.group.index) if coded is None else coded
        predictors.append(variable(name, coded, len(times)))
    predictors.append(time_course(aligned.event, len(aligned.starts), len(times)))
    for name in dict.fromkeys(map(source.event, events or task_events(source))):
        latencies = source.times.loc[trials.group.index, name].to_numpy() - aligned.zero
        kernel = event_kernel(name, latencies, times)
        if kernel.columns.any(axis=(1, 2)).sum() < MIN_PER_CLASS:
            if events:
                raise InputError(f"{name} falls near the window ({aligned.window}) in too few trials.")
        elif np.mean(np.abs(latencies - np.nanmedian(latencies)) < binned.width / 2) < _COMPLETE:
            predictors.append(kernel)
        elif name != aligned.event:
            locked.append(name)
    return predictors, locked


def record_design(predictors: Sequence[Predictor], variables: int) -> None:
    """Record what `design` made. Its first predictors are so many task `variables`."""
    names = [each.name for each in predictors]
    text = f"The predictors included a free value in each bin for the response to {names[variables]}."
    if variables:
        text += (
            f" Each task variable ({listed(names[:variables])}) was centred, and its weights varied linearly "
            f"between up to {_KNOTS} evenly spaced knots across the window. Categories were coded by "
            "indicators, angles by sine and cosine, and other numbers as z-scores."
        )
    if events := names[variables + 1 :]:
        text += (
            f" Each further event ({listed(events, most=20)}) had a piecewise linear response with "
            f"{_KERNEL_KNOTS} knots, from {-KERNEL[0]:g} s before it to {KERNEL[1]:g} s after."
        )
    output.method("measure", text)


def _coded(table: Table, name: str, rows: pd.Index) -> Floats:
    labels = table.labels(name)[rows]
    if labels.nunique() < 2:
        raise InputError(f"{name} has one value in the trials kept, so it cannot be a predictor.")
    if table.frame[name].dtype.kind not in "iuf" or labels.nunique() == 2:
        if labels.nunique() > MAX_GROUPS:
            raise InputError(f"{name} has {labels.nunique()} different values, and holds no numbers.")
        return np.asarray(pd.get_dummies(labels, drop_first=True), dtype=float)
    values = table.numbers(name)[rows].to_numpy()
    if period := period_of(table, name):
        return np.column_stack([wave(2 * np.pi * values / period) for wave in (np.cos, np.sin)])
    return np.asarray((values - values.mean()) / values.std())[:, None]
