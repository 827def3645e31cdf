"""Field potentials in plain arrays and tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.data.acquired import tracking
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.lfp import beside
from nissl.data.acquired.readers.lfp.stream import (
    MICROVOLTS,
    SLOWEST_HZ,
    Stream,
    acquisition,
    episodes,
    unique,
)
from nissl.data.dataset import Dataset
from nissl.data.sessions.spikes import Spikes
from nissl.errors import InputError
from nissl.tables.matching import words
from nissl.tables.table import Table

_RATE = re.compile(
    r"(lfp )?(fs|sr|srate|sfreq|fsample|rate|(sampling|sample|samp) ?(rate|freq|frequency))( hz)?"
)
_CLOCK = re.compile(r"(lfp )?(t|ts|times?|time ?stamps?)")
_NOT_BRAIN = re.compile(
    r"speed|veloc|force|emg|e[ck]g|accel|trig|ttl|stim|state|^samples?$|index|^[xy]\b|^column 1$"
)
_FEWEST_SAMPLES, _FEWEST_UNTIMED, _MOST_UNNAMED = 2000, 50_000, 64
_FASTEST_HZ, _LONGEST_TRIAL_S, _MOST_COUNTS = 100_000, 10, 20_000_000


@dataclass(frozen=True)
class _Matrix:
    variable: str
    shape: tuple[int, ...]
    load: Callable[[], NDArray[Any]]


def is_named(name: str) -> bool:
    """Return whether a name says that it holds field potentials."""
    return bool(re.search(r"\b(lfps?|ecog|ieeg|seeg)\b|\bi eeg\b|\beco g\b", words(name)))


def in_files(data: Dataset) -> list[Acquisition[Stream]]:
    """Return the streams in tables and arrays. One that is not called a field potential only could be one."""
    files = defaultdict(list)
    for array in (each for each in data.arrays if each.is_numeric and each.affine is None):
        load = partial(getattr, array, "values")
        files[array.name.partition(":")[0]].append(_Matrix(array.variable, array.shape, load))
    for traces in (each for each in data.traces if not each.table):
        (file, _, variable), shape = traces.name.partition(":"), (traces.samples, len(traces.names))
        files[file].append(_Matrix(variable or file, shape, partial(getattr, traces, "values")))
    found = [_in_table(each, data, files.pop(each.name, [])) for each in data.tables]
    for file, matrices in files.items():
        with suppress(InputError):  # The profile reports a damaged file.
            found += _in_arrays(file, matrices, data)
    streams = [each for each in found if each]
    return [each for each in streams if each.is_certain] or streams


def _stated_rate(data: Dataset, matrices: Sequence[_Matrix]) -> float:
    rates = [each for each in matrices if np.prod(each.shape) == 1 and _RATE.fullmatch(words(each.variable))]
    return data.rate or (float(np.ravel(rates[0].load())[0]) if rates else 0)


def _in_seconds(times: Floats, unit: str) -> tuple[Floats | None, list[str]]:
    """Return times in seconds, and a note if their unit was inferred. Steps of 1 may count samples, and give None."""
    step = float(np.median(np.diff(times[:10_000])))
    if unit in ("s", "ms", "us"):
        return times * {"s": 1, "ms": 1e-3, "us": 1e-6}[unit], []
    if 0 < step < 0.02:
        return times, [f"The times state no unit. As seconds they give {1 / step:.5g} Hz."]
    return None, []


def _rate_of(times: Floats) -> float:
    """Return the rate from the mean of the steps that are no pauses, since times are often rounded."""
    steps = np.diff(times)
    return float(f"{1 / steps[steps < 2.5 * np.median(steps)].mean():.5g}")


def _is_stream(is_called: bool, rate: float, samples: int, channels: int) -> bool:
    if samples < _FEWEST_SAMPLES or (rate and not SLOWEST_HZ <= rate <= _FASTEST_HZ):
        return False
    is_likely = rate >= 2 * SLOWEST_HZ or (not rate and samples >= _FEWEST_UNTIMED)
    return is_called or (is_likely and channels <= _MOST_UNNAMED)


def _in_table(table: Table, data: Dataset, beside_it: Sequence[_Matrix]) -> Acquisition[Stream] | None:
    frame = table.frame
    if len(frame) < _FEWEST_SAMPLES:
        return None
    clock, unit = tracking.clock_in(table) or ("", "")
    numbers = [str(name) for name, kind in frame.dtypes.items() if kind.kind in "iuf" and name != clock]
    if not clock and (len(numbers) < frame.shape[1] or not is_named(f"{table.name} {' '.join(numbers)}")):
        return None
    names = [each for each in numbers if is_named(each)]
    names = [each for each in numbers if not _NOT_BRAIN.search(words(each))] if len(names) < 2 else names
    times, notes = _in_seconds(frame[clock].to_numpy(float), unit) if clock else (None, [])
    rate = _stated_rate(data, beside_it) if times is None else _rate_of(times)
    is_called = is_named(f"{table.name} {' '.join(names)}")
    if (
        not names
        or not _is_stream(is_called, rate, len(frame), len(names))
        or not _is_smooth(frame[names[0]])
    ):
        return None
    units = {
        table.meaning(each).units.casefold() or re.split(r"[\W_]+", each.casefold().rstrip(")]"))[-1]
        for each in names
    }
    stream = Stream(
        unique(names),
        rate,
        len(frame),
        lambda picks, samples: frame.iloc[samples][[names[at] for at in picks]].to_numpy(float).T,
        None if times is None else times.__getitem__,
        microvolts=MICROVOLTS.get(units.pop(), 0) if len(units) == 1 else 0,
        markers={} if times is None else beside.in_table(table, "", data, names),
    )
    stream = replace(stream, markers={name: each for name, each in stream.markers.items() if name != ""})
    return acquisition(table.name, stream, tables=[table.name], notes=notes, is_certain=is_called)


def _is_smooth(column: Any) -> bool:
    """Return whether neighbouring rows are alike, as samples are and a table of results is not."""
    return bool(column.iloc[:20_000].std() > 0 and abs(column.iloc[:20_000].autocorr()) > 0.1)


def _in_arrays(file: str, matrices: Sequence[_Matrix], data: Dataset) -> Iterator[Acquisition[Stream]]:
    """Yield a file's arrays of one length as one stream. Rows that last only seconds are trials, not channels."""
    clocks = [each for each in matrices if _CLOCK.fullmatch(tracking.bare(each.variable)[0]) and each.shape]
    own = [each for each in matrices if each not in clocks and 0 < len(each.shape) < 3 and min(each.shape)]
    own = [each for each in own if max(each.shape) > 1]
    # Counts of spikes in each sample are no field potential, whatever they or their file are called.
    counts = [each for each in own if [other.shape for other in own].count(each.shape) > 1]
    counts = [each for each in counts if not _NOT_BRAIN.search(words(each.variable)) and _is_spiking(each)]
    own = [each for each in own if each not in counts]
    if len(own) > 1 or not is_named(file):
        own = [each for each in own if not _NOT_BRAIN.search(words(each.variable)) or is_named(each.variable)]
    own = [each for each in own if is_named(each.variable) and max(each.shape) > 99] or own
    if not own:
        return
    length = max(max(each.shape) for each in own)
    own = [each for each in own if length in each.shape]
    times, notes = None, list[str]()
    for clock in (each for each in clocks if np.prod(each.shape) == length > 1):
        times, notes = _in_seconds(np.ravel(clock.load()).astype(float), tracking.bare(clock.variable)[1])
    rate = _stated_rate(data, matrices) if times is None else _rate_of(times)
    widths = [int(np.prod(each.shape)) // length for each in own]
    is_short = bool(rate) and length / rate <= _LONGEST_TRIAL_S and len(set(widths)) == 1 and widths[0] > 4
    trials = widths[0] if is_short else 0
    places = [
        (each, at) for each, width in zip(own, widths, strict=True) for at in range(1 if trials else width)
    ]
    is_called = is_named(" ".join([file, *(each.variable for each in own)]))
    if not _is_stream(is_called, rate, length * (trials or 1), len(places)):
        return

    if counts := [each for each in counts if rate and each.shape == own[0].shape]:
        notes += [f"{each.variable} is read as the spikes in each sample." for each in counts]

    def rows_of(matrix: _Matrix) -> NDArray[Any]:
        values = matrix.load().reshape(matrix.shape[0], -1)
        values = values.T if len(values) == length else values
        return values.reshape(1, -1) if trials else values

    def read(picks: Sequence[int], samples: slice) -> NDArray[Any]:
        return np.stack([rows_of(matrix)[at, samples] for matrix, at in (places[each] for each in picks)])

    def spikes() -> Spikes:
        clock = np.arange(length) / rate if times is None else times
        named = {
            f"{each.variable}{at if len(rows) > 1 else ''}": np.repeat(clock, row.astype(int))
            for each, rows in zip(counts, map(rows_of, counts), strict=True)
            for at, row in enumerate(rows)
        }
        units = Table(file, pd.DataFrame(index=list(named)))
        return Spikes(units, list(named.values()), [np.empty((0, 2))] * len(named), {}, [])

    markers = {}
    if trials:
        # The trials are laid one after another, with a pause between them.
        onsets = np.arange(trials) * (np.ceil(length / rate) + 1)
        times = (onsets[:, None] + (np.arange(length) / rate if times is None else times)).ravel()
        markers, notes = (
            {"trials": episodes(onsets, onsets, "trials")},
            [*notes, "Each row is read as a trial."],
        )
    names = [
        each.variable
        if trials or np.prod(each.shape) == length
        else f"{each.variable}{at}"
        if own[1:]
        else str(at)
        for each, at in places
    ]
    clock_of = None if times is None else times.__getitem__
    stream = Stream(
        unique(names), rate, length * (trials or 1), read, clock_of, markers=markers, trials=trials
    )
    stream = replace(stream, sorted_units=spikes if counts else None)
    tables = [f"{file}:{each.variable}" for each in (*own, *counts)]
    yield acquisition(file, stream, tables=tables, notes=notes, is_certain=is_called)


def _is_spiking(matrix: _Matrix) -> bool:
    """Return whether values are small counts and mostly 0, with few in a row, unlike a state or a pulse."""
    if np.prod(matrix.shape) > _MOST_COUNTS:
        return False
    values = matrix.load().reshape(matrix.shape[0], -1)
    values = values.T if len(values) > values.shape[1] else values
    if values.min() != 0 or not 0 < values.max() < 10 or (values % 1).any():
        return False
    fired = values > 0
    return bool(fired.mean() < 0.3 and (fired[:, 1:] & fired[:, :-1]).sum() < 0.4 * fired.sum())
