"""Many signals on one clock, such as the fluorescence of neurons."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.data.plain.interleaving import Led, find_leds
from nissl.phrases import listed
from nissl.tables.matching import words
from nissl.tables.table import Table

FEWEST_SAMPLES = 20
_MOST_FLAG_LEVELS, _MOST_DROPPED_IN_A_ROW = 8, 5
_FEWEST_FRAMES, _MOST_IN_DOUBLE = 100, 5_000_000
# ImageJ follows a measure's name with the ROI's number, or with its name in brackets.
_ROI = r"(\d+|\(.+\))"
_BACKGROUND = r"\b(back ?ground|bg|bkg|bkgd|bgd|bckg)\b"
_SECONDS = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "min": 60}
_CLOCK = re.compile(
    r"((frame |elapsed )?(t|times?)|(\w+ )?time ?stamps?|frames?|samples?|volumes?)( in)?"
    rf"( (index|number|counter|{'|'.join(_SECONDS)}))?|seconds|ms"
)


@dataclass(frozen=True)
class Traces:
    """`values` has a row for each sample and a column for each of `names`.

    `clock` is the time axis as the file has it. `times` is in seconds, and None if no unit is stated.
    Traces from a `table` leave its counters and flags `aside`. Where its rows alternate between LEDs, each `led`
    has traces of its own, and `notes` say how they were read.
    """

    name: str
    names: list[str] = field(repr=False)
    samples: int
    load: Callable[[], NDArray[Any]] = field(repr=False)
    clock: NDArray[Any] | None = field(default=None, repr=False)
    times: NDArray[Any] | None = field(default=None, repr=False)
    table: str = ""
    aside: tuple[str, ...] = field(default=(), repr=False)
    led: Led | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    columns: pd.DataFrame | None = field(default=None, repr=False)

    @cached_property
    def values(self) -> NDArray[Any]:
        return self.load()

    def only(self, places: Sequence[int]) -> NDArray[Any]:
        """Return the values of some traces, with no copy of the others where they are a table's `columns`."""
        if self.columns is None:
            return self.values if len(places) == len(self.names) else self.values[:, places]
        numbers = self.columns[[self.names[at] for at in places]]
        stored = np.result_type(np.float32, *(each.type for each in set(numbers.dtypes)))
        return np.asarray(numbers, precision_for(stored, numbers.size))

    @property
    def frame(self) -> pd.DataFrame:
        index = self.clock if self.times is None else self.times
        return pd.DataFrame(self.values, index=index, columns=self.names)

    @property
    def rate(self) -> float | None:
        """Return the sampling rate in Hz, from the median step."""
        return None if self.times is None else float(1 / np.median(np.diff(self.times)))


def precision_for(stored: np.dtype[Any], size: int) -> type[np.floating[Any]]:
    """Return the type to compute in. Single precision halves time and memory, where it holds all that was stored."""
    return np.float32 if size > _MOST_IN_DOUBLE and np.can_cast(stored, np.float32) else np.float64


def is_clock(name: str, values: NDArray[Any]) -> bool:
    """Return whether a column is a time axis.

    Samples come at nearly even steps; the times of trials or spikes do not.
    """
    if not _CLOCK.fullmatch(words(name)) or values.dtype.kind not in "iuf" or len(values) < FEWEST_SAMPLES:
        return False
    steps = np.diff(values.astype(float))
    return bool((steps > 0).all() and np.median(abs(steps / np.median(steps) - 1)) < 0.1)


def in_seconds(name: str, clock: NDArray[Any], units: str = "") -> NDArray[Any] | None:
    scale = _SECONDS.get(units.casefold()) or _SECONDS.get(words(name).split()[-1])
    return clock * float(scale) if scale else None


def clocks_in(table: Table) -> dict[str, NDArray[Any]]:
    """Return the columns that are time axes, by name."""
    frame = table.frame
    named = [name for name in frame.columns if _CLOCK.fullmatch(words(name))]
    return {name: frame[name].to_numpy() for name in named if is_clock(name, frame[name].to_numpy())}


def trace_sets_in(table: Table) -> list[Traces]:
    """Return the table's traces: none, one set, or a set for each LED that its rows alternate between."""
    frame = table.frame
    clocks = clocks_in(table)
    if not clocks and (measured := _multi_measure(table)):
        return [measured]
    if not clocks or any(re.match(r"trial|choice|response", words(name)) for name in frame.columns):
        return []
    numeric = [
        name
        for name, kind in frame.dtypes.items()
        if kind.kind in "iuf" and name not in clocks and name != "column_1"
    ]
    timed = {name: in_seconds(name, clock, table.meaning(name).units) for name, clock in clocks.items()}
    best = max(clocks, key=lambda name: (timed[name] is not None, bool(re.search(r"^t|time", words(name)))))
    aside = _bookkeeping(frame[numeric])
    names = [name for name in numeric if name not in aside]
    leds, column = find_leds(frame, names, clocks[best]) if names else ([], "")
    if leds:
        # A digital input that nothing was plugged into is all zeros.
        aside += [name for name in names if name == column or not frame[name].any()]
        names = [name for name in names if name not in aside]
    names, notes = (names, ()) if leds else _without_background(frame, names)
    if not names or (not leds and len(numeric) < max(3, 0.7 * (frame.shape[1] - len(clocks)))):
        return []

    def load() -> NDArray[Any]:
        return np.asarray(frame[names], dtype=float)

    whole = Traces(
        table.name, names, len(frame), load, clocks[best], timed[best], table.name, tuple(aside), notes=notes
    )
    whole = whole if leds else replace(whole, columns=frame)
    if leds and whole.times is None and re.search(r"^t|time", words(best)):
        whole = _timed_as_camera(whole, clocks[best], best)
    return [_lit_by(whole, clocks[best], led) for led in leds] or [whole]


def _multi_measure(table: Table) -> Traces | None:
    """Return the mean intensities in a table of ImageJ's Multi Measure, whose first column counts the frames.

    R numbers the rows of any table under a blank heading too, so every other heading must be ImageJ's.
    """
    frame = table.frame
    if len(frame) < _FEWEST_FRAMES or list(frame.columns[:1]) != ["column_1"]:
        return None
    counter, others = frame["column_1"].to_numpy(), [name for name in frame.columns[1:] if name != "Label"]
    names = [name for name in others if re.fullmatch(f"Mean{_ROI}", name) and frame[name].dtype.kind in "iuf"]
    if not names or not all(re.fullmatch(rf"[A-Z%][A-Za-z.]*{_ROI}", name) for name in others):
        return None
    if not np.array_equal(counter, np.arange(1, len(frame) + 1)):
        return None
    note = "Read as ImageJ's Multi Measure: each row is a frame, and each Mean column an ROI."
    names, notes = _without_background(frame, names)
    return Traces(
        table.name,
        names,
        len(frame),
        lambda: frame[names].to_numpy(float),
        counter,
        table=table.name,
        notes=(note, *notes),
    )


def _without_background(frame: pd.DataFrame, names: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """Return the ROIs that are cells, and a note on any that is called a background or, in ImageJ, looks like one."""
    found = [name for name in names if re.search(_BACKGROUND, words(name))]
    why = "by its name"
    if not found and len(names) > 2 and all(re.fullmatch(f"Mean{_ROI}", name) for name in names):
        (darkest, level), (_, next_level) = frame[names].median().nsmallest(2, keep="first").items()
        if 0 <= level < 0.75 * next_level and "cell" not in words(darkest) and _is_silent(frame[darkest]):
            found = [darkest]
            why = (
                "as it is far darker than the rest and has no transients. If it is a cell, head it Mean(cell)"
            )
    # Where most columns have the word, it says what was subtracted from them.
    if not found or 2 * len(found) > len(names):
        return names, ()
    note = f"Left out as background, and not subtracted: {listed(found)}, {why}."
    return [name for name in names if name not in found], (note,)


def _is_silent(trace: pd.Series) -> bool:
    """Return whether a trace strays about as far below its slow course as above it."""
    left = trace - trace.rolling(max(len(trace) // 5, 1), center=True, min_periods=1).median()
    low, high = left.quantile([0.002, 0.998])
    return bool(high <= -2 * low)


def _bookkeeping(numbers: pd.DataFrame) -> list[str]:
    """Return the counters and further clocks, and the flags, unless all columns are small counts as of spikes."""
    counters, flags, measured = [], [], False
    for name, column in numbers.items():
        head = column.to_numpy()[:_FEWEST_FRAMES]
        # A fraction and a fall among the first values settle it, and spare a look at the rest.
        if (
            head.dtype.kind == "f"
            and np.isfinite(head).all()
            and (head % 1).any()
            and (np.diff(head) < 0).any()
        ):
            measured = True
            continue
        values = column.to_numpy(float)
        values = values[np.isfinite(values)]
        if len(values) < 2 or not values.any():
            continue
        steps, whole = np.diff(values), np.array_equal(values, np.rint(values))
        if whole and len(np.unique(values)) <= _MOST_FLAG_LEVELS:
            flags.append(str(name))
        elif (whole and np.mean(steps == 1) > 0.9) or (steps.min() >= 0 and (whole or _is_even(steps))):
            counters.append(str(name))
        else:
            measured |= not whole or np.median(values) > 50
    return [*counters, *flags] if measured else counters


def _is_even(steps: NDArray[Any]) -> bool:
    """Tell whether the steps add up to a straight line, as a clock's do however it jitters."""
    line = np.linspace(0, steps.sum(), len(steps) + 1)[1:]
    return bool(steps.any() and np.abs(steps.cumsum() - line).max() < 0.02 * steps.sum())


def _timed_as_camera(traces: Traces, clock: NDArray[Any], name: str) -> Traces:
    """Return the traces with times in the one unit that gives a camera's rate, of 2 to 500 frames a second."""
    step = np.median(np.diff(clock))
    for unit, seconds in {"seconds": 1, "milliseconds": 1e-3}.items():
        if 1 / 500 <= step * seconds <= 1 / 2:
            rate = 1 / (step * seconds)
            note = f"{name} states no unit. It is read as {unit}, which gives {rate:.3g} frames a second."
            return replace(traces, times=clock * float(seconds), notes=(*traces.notes, note))
    return traces


def _lit_by(whole: Traces, clock: NDArray[Any], led: Led) -> Traces:
    """Return one LED's frames. A dropped frame keeps its place as missing values, so that the rate holds."""
    steps = np.diff(clock[led.rows].astype(float))
    spans = np.rint(steps / np.median(steps)).astype(int)
    places = np.r_[0, np.where((spans > 1) & (spans <= _MOST_DROPPED_IN_A_ROW + 1), spans, 1).cumsum()]
    every = np.arange(places[-1] + 1)

    def load() -> NDArray[Any]:
        values = np.full((len(every), len(whole.names)), np.nan)
        values[places] = whole.load()[led.rows]
        return values

    return replace(
        whole,
        name=f"{whole.name}:{led.name}",
        samples=len(every),
        load=load,
        clock=np.interp(every, places, clock[led.rows]),
        times=None if whole.times is None else np.interp(every, places, whole.times[led.rows]),
        led=led,
    )
