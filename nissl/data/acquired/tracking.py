"""Where an animal was and which way it faced, from NWB's spatial series or from a table.

`trackings(data)` reads only headers. `Tracking.track()` gives the cleaned `Track`, which has the speed.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.data.plain.formats.arrays import Array
from nissl.data.sessions.nwb.session import Session
from nissl.data.sessions.series import Series
from nissl.errors import Ambiguous, InputError
from nissl.study.facts import ASKED
from nissl.tables.matching import words
from nissl.tables.table import Table

UNIT, SCALE, RATE = "position.unit", "position.scale", "position.rate"
"""The facts that a person can state. The scale is in pixels a centimetre."""
PIXELS, UNKNOWN = "pixels", "units"
LONGEST_GAP_S, GLITCH_S, FROZEN_S = 0.5, 0.25, 30
FEWEST_SAMPLES, _FEWEST_IN_ARRAY = 50, 1000
_FASTEST_HZ, _FASTEST_CAMERA_HZ, _MOST_SAMPLES = 120, 200, 20_000_000
_IN_CM = {"m": 100.0, "cm": 1.0, "mm": 0.1}
_SPELLINGS = {
    "m": "m|met(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    PIXELS: "px|pix|pixels?",
    "degrees": "degs?|degrees?",
    "radians": "rads?|radians?",
    "s": "s|secs?|seconds?",
    "ms": "ms|msec|milliseconds?",
    "us": "us|microseconds?",
}
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6}
_PLACE = "(pos|position|loc|location|coord|coordinate|cent(er|re|roid)|head|body|animal)"
_AXES = [re.compile(rf"({_PLACE} ?)*{axis}( ?{_PLACE})*") for axis in "xy"]
_LINEAR = re.compile(r"((lin|linear|lineari[sz]ed|track) ?)?(pos|position)")
_HEADING = re.compile(r"hd|heading|head ?(dir|direction|angle)|azimuth|yaw|angle")
CLOCK = re.compile(r"t|ts|pos ?t|((trial|recording|frame|video) )?times?|time ?stamps?|")
FRAME = re.compile(r"frames?( (index|idx|number|no))?")
NOT_THE_BODY = re.compile(r"eye|pupil|gaze|cursor|hand|finger|joystick|tongue|paw|whisk|target|stimul")


@dataclass(frozen=True)
class Track:
    """A path on a regular clock, in seconds. What is not known is NaN, and `notes` say why.

    `position` has a column for each dimension, and none if only the heading is known. Its `unit` is "cm" wherever
    the scale is known. `heading` is in radians.
    """

    times: Floats
    position: Floats
    unit: str
    heading: Floats | None = None
    notes: tuple[str, ...] = ()

    @property
    def step(self) -> float:
        return float((self.times[-1] - self.times[0]) / (len(self.times) - 1))

    def velocity(self, smoothing: float = 0.1) -> Floats:
        """Return the rate of change of the position, once that is smoothed by a Gaussian of so many seconds."""
        from scipy.ndimage import gaussian_filter1d

        velocity = np.full(self.position.shape, np.nan)
        for first, last in runs(np.isfinite(self.position).all(axis=1)):
            if last - first > 1:
                own = np.gradient(self.position[first:last], self.step, axis=0)
                width = smoothing / self.step
                velocity[first:last] = gaussian_filter1d(own, width, axis=0) if width else own
        return velocity

    def speed(self, smoothing: float = 0.1) -> Floats:
        """Return the speed at each of `times`, in `unit` a second."""
        if not self.position.shape[1]:
            raise InputError("Only the heading was tracked, so there is no speed.")
        return np.asarray(np.linalg.norm(self.velocity(smoothing), axis=1))


@dataclass(frozen=True)
class Tracking:
    """A track that is read only when asked for.

    `name` is that of its table or array, or the path of its series in `session`. `needs` are all series or arrays.
    `read` gives the times, the position and the heading as they are stored. `clock` is the times' unit: "s", "ms",
    "us", "frames", or "" if none is stated.
    """

    name: str
    dimensions: int
    has_heading: bool
    unit: str
    read: Callable[[], tuple[Floats, Floats, Floats | None]] = field(repr=False)
    data: Dataset = field(repr=False)
    clock: str = "s"
    session: Session | None = field(default=None, repr=False)
    needs: tuple[str, ...] = ()

    @property
    def is_outline(self) -> bool:
        """Whether its values are still in the archive."""
        return bool(self.session and not all(self.session.series[name].downloaded for name in self.needs))

    def track(self, rate: float = 0) -> Track:
        """Return the cleaned track. Raises Ambiguous if the frame rate is lacking or the unit is implausible."""
        times, position, heading = self.read()
        notes: list[str] = []
        times = in_seconds(times, self.clock, rate or frame_rate(self.data), notes)
        track = cleaned(times, position, heading, self.name, notes)
        factor, unit = scale_of(self.data, self.unit, track.position, self.name)
        return Track(track.times, track.position * factor, unit, track.heading, track.notes)


def trackings(data: Dataset) -> list[Tracking]:
    """Return the tracking of each session, table and folder of arrays that has one."""
    files = Counter(each.name.partition(":")[0] for each in data.arrays)
    beside: dict[str, list[Array]] = {}
    for each in data.arrays:
        file = each.name.partition(":")[0]
        beside.setdefault(file if files[file] > 1 else file.rpartition("/")[0], []).append(each)
    stored = {name: found for name, own in beside.items() if (found := in_arrays(own, data))}
    # A file's vectors are read as a table too.
    tables = [own for each in data.tables for own in each.files or [each] if own.name not in stored]
    others = [*(in_session(each, data) for each in data.sessions), *(in_table(each, data) for each in tables)]
    return [*filter(None, others), *stored.values()]


def in_session(session: Session, data: Dataset) -> Tracking | None:
    """Return a session's position, in a plane if it has that, with its heading."""
    try:
        every = [each for each in session.series.values() if each.kind in ("position", "behaviour")]
    except InputError:
        return None  # The profile reports a damaged file.
    every = [
        each
        for each in every
        if each.shape[0] >= FEWEST_SAMPLES
        and len(each.shape) < 3
        and not NOT_THE_BODY.search(each.name.casefold())
    ]
    headings = [each for each in every if _is_heading(each)]
    places = [
        each
        for each in every
        if each not in headings
        and (each.kind == "position" or _LINEAR.fullmatch(bare(each.name.rpartition("/")[2])[0]))
        and not re.search("speed|velocity", each.name.rpartition("/")[2].casefold())
    ]
    axes = [
        [each for each in places if axis.fullmatch(bare(each.name.rpartition("/")[2])[0])] for axis in _AXES
    ]
    if all(axes) and axes[0][0].shape == axes[1][0].shape and _width(axes[0][0]) == 1:
        places = [axes[0][0], axes[1][0]]
    else:
        places = sorted(places, key=lambda each: (-min(_width(each), 2), -each.shape[0]))[:1]
    used = [*places, *headings[:1]]
    if not used:
        return None

    def read() -> tuple[Floats, Floats, Floats | None]:
        times = used[0].times()
        columns = [each.values().reshape(len(times), -1)[:, :2] for each in places]
        heading = None
        if headings:
            angles = in_radians(headings[0].values().ravel())
            heading = angles[nearest(headings[0].times(), times)]
            heading[(times < np.nanmin(headings[0].times())) | (times > np.nanmax(headings[0].times()))] = (
                np.nan
            )
        return times, np.hstack([np.empty((len(times), 0)), *columns]), heading

    dimensions, unit = sum(min(_width(each), 2) for each in places), unit_named(used[0].unit)
    names = tuple(each.name for each in used)
    return Tracking(names[0], dimensions, bool(headings), unit, read, data, "", session, names)


def in_table(table: Table, data: Dataset) -> Tracking | None:
    """Return the tracking in a table that has a running clock, and x and y, a position or a heading."""
    frame = table.frame
    if len(frame) < FEWEST_SAMPLES:
        return None
    x, y = (column_like(table, axis) for axis in _AXES)
    places, heading = [x, y] if x and y else [], column_like(table, _HEADING)
    if not places and (line := x or column_like(table, _LINEAR)):
        places = [line]
    if not (places or heading) or not (found := clock_in(table)):
        return None

    def read() -> tuple[Floats, Floats, Floats | None]:
        angles = in_radians(frame[heading].to_numpy(float)) if heading else None
        return frame[found[0]].to_numpy(float), frame[places].to_numpy(float), angles

    unit = unit_of(table, places[0]) if places else ""
    return Tracking(table.name, len(places), bool(heading), unit, read, data, found[1])


def in_arrays(arrays: Sequence[Array], data: Dataset) -> Tracking | None:
    """Return the tracking in the one array that is named for position, the one named for heading, or both."""

    def named(pattern: re.Pattern[str], widths: tuple[int, ...]) -> Array | None:
        found = [
            each
            for each in arrays
            if each.is_numeric
            and len(each.shape) in (1, 2)
            and max(each.shape) >= _FEWEST_IN_ARRAY
            and (min(each.shape) if each.shape[1:] else 1) in widths
            and pattern.fullmatch(bare(words(each.variable).partition(" per ")[0])[0])
        ]
        return found[0] if len(found) == 1 else None

    place, heading = named(re.compile(f"{_LINEAR.pattern}|xy"), (1, 2, 4)), named(_HEADING, (1,))
    if not (first := place or heading):
        return None
    samples = max(first.shape)
    heading, clock = (
        each if each and each.shape == (samples,) else None for each in (heading, named(CLOCK, (1,)))
    )

    def read() -> tuple[Floats, Floats, Floats | None]:
        position = np.empty((samples, 0))
        if place:
            position = np.array(place.values if place.shape[0] == samples else place.values.T, float)
            position = position.reshape(samples, -1)[:, :2]  # Of two lights on the head, the first.
        times = np.array(clock.values if clock else range(samples), float)
        return times, position, in_radians(heading.values.astype(float)) if heading else None

    dimensions = min(*place.shape, 2 if place.shape[1:] else 1) if place else 0
    unit, ticks = bare(first.variable)[1], bare(clock.variable)[1] if clock else "frames"
    names = tuple(each.name for each in (place, heading, clock) if each)
    return Tracking(first.name, dimensions, bool(heading), unit, read, data, ticks, needs=names)


def file_of(name: str, data: Dataset) -> Path:
    """Return the file of a table or array, whose name may leave out its folders."""
    short = name.partition(":")[0]
    if (data.root / short).exists():
        return data.root / short
    return next((each for each in data.files if each.name == short), data.root / short)


def clock_in(table: Table) -> tuple[str, str] | None:
    """Return the column of times or frame numbers that runs on at nearly even steps, and its unit."""
    for pattern in (CLOCK, FRAME):
        if (name := column_like(table, pattern)) and len(table.frame) > 1:
            steps = np.diff(table.frame[name].to_numpy(float)[:100_000])
            usual = np.nanmedian(steps) if np.isfinite(steps).any() else 0
            if usual > 0 and np.mean(abs(steps / usual - 1) < 0.5) > 0.8 and np.sum(steps < -10 * usual) == 0:
                return name, "frames" if pattern is FRAME else unit_of(table, name)
    return None


def column_like(table: Table, pattern: re.Pattern[str]) -> str:
    """Return the first column of numbers whose name, without its unit, fits. Returns "" if none does."""
    columns = (str(name) for name, kind in table.frame.dtypes.items() if kind.kind in "iuf")
    return next((name for name in columns if pattern.fullmatch(bare(name)[0]) and words(name)), "")


@lru_cache(maxsize=65536)
def bare(name: str) -> tuple[str, str]:
    """Return a name's words without the unit that ends it, and that unit.

    >>> bare("X center (cm)"), bare("time_ms"), bare("posX")
    (('x center', 'cm'), ('time', 'ms'), ('pos x', ''))
    """
    rest, _, last = words(name).rpartition(" ")
    unit = unit_named(last) if rest or last in ("seconds", "ms") else ""
    return (rest.removesuffix(" in"), unit) if unit else (words(name), "")


def unit_named(text: str) -> str:
    return next(
        (unit for unit, said in _SPELLINGS.items() if re.fullmatch(said, text.strip().casefold())), ""
    )


def unit_of(table: Table, column: str) -> str:
    return unit_named(table.meaning(column).units) or bare(column)[1]


def frame_rate(data: Dataset) -> float | None:
    """Return the camera's rate, if it was stated. A general rate that is too fast for one is another signal's."""
    general = data.rate if data.rate and data.rate <= _FASTEST_CAMERA_HZ else None
    return float(data.stated(RATE) or 0) or general


def in_seconds(times: Floats, clock: str, rate: float | None, notes: list[str]) -> Floats:
    """Return times in seconds. Those with no unit take the only one that gives a tracker's rate."""
    if clock in _SECONDS:
        return times * _SECONDS[clock]
    step = float(np.nanmedian(np.diff(times)))
    if clock == "frames" or step == 1:
        if not rate:
            options = [f"{RATE}={each}" for each in (10, 20, 25, 30, 50, 60)]
            raise Ambiguous(
                "The tracking counts frames. How many are there in a second? For another rate, say “filmed at 20 fps”.",
                ASKED,
                options,
            )
        return times / rate
    if step < 1:
        return times
    unit = "ms" if step < 1000 else "us"
    notes.append(
        f"The times state no unit. As {unit} they give {1 / step / _SECONDS[unit]:.3g} samples a second."
    )
    return times * _SECONDS[unit]


def scale_of(data: Dataset, unit: str, position: Floats, name: str) -> tuple[float, str]:
    """Return what to multiply a position by, and its unit then. Raises Ambiguous if the arena's size is absurd."""
    if stated := data.stated(SCALE):
        return 1 / float(stated), "cm"
    if stated := data.stated(UNIT):
        unit = unit_named(stated)
    elif unit in _IN_CM and np.isfinite(position).any():
        # NWB writes metres unless told otherwise. Corridors in virtual reality are longer than arenas are wide.
        width = extent(position)
        widest = 1000 if position.shape[1] > 1 else 3000
        if width and not 5 <= width * _IN_CM[unit] <= widest:
            fitting = [each for each, cm in _IN_CM.items() if 5 <= width * cm <= widest]
            raise Ambiguous(
                f"By {name}, the animal ranged over {width:.3g} {unit}, which is hard to believe. "
                "What is the position's unit?",
                ASKED,
                [f"{UNIT}={each}" for each in (*fitting, PIXELS, unit)],
            )
    return (_IN_CM[unit], "cm") if unit in _IN_CM else (1.0, PIXELS if unit == PIXELS else UNKNOWN)


def in_radians(angles: Floats) -> Floats:
    """Return angles from 0 to 2π. Their range tells degrees, since files often state the wrong unit."""
    known = angles[np.isfinite(angles)]
    is_degrees = len(known) and np.ptp(known) > 4 * np.pi and np.ptp(known) <= 361
    if len(known) and np.ptp(known) > 361:
        raise InputError("The heading spans more than a turn in degrees, so its unit cannot be told.")
    return np.asarray((np.radians(angles) if is_degrees else angles) % (2 * np.pi))


def cleaned(
    times: Floats, position: Floats, heading: Floats | None, name: str, notes: Sequence[str] = ()
) -> Track:
    """Return a track on a regular clock, without jumps and frozen stretches, and with short gaps bridged."""
    notes = list(notes)
    latest = np.fmax.accumulate(np.r_[-np.inf, times[:-1]])
    forward = np.isfinite(times) & (times > latest)
    if forward.sum() < max(FEWEST_SAMPLES, 0.9 * len(times)):
        raise InputError(f"The clock of {name} does not run forward, so it is not one track.")
    times, position = times[forward], position[forward].astype(float)
    usual = float(np.median(np.diff(times)))
    step = usual * np.ceil(1 / _FASTEST_HZ / usual - 0.01)
    if (times[-1] - times[0]) / step > _MOST_SAMPLES:
        raise InputError(f"The clock of {name} leaps by days, so it is not one track.")
    grid = times[0] + step * np.arange(int((times[-1] - times[0]) / step + 1e-6) + 1)
    if heading is not None:
        circle = np.c_[np.cos(heading), np.sin(heading)][forward]
        circle[frozen(times, circle)] = np.nan
        circle = bridged(times, circle, grid)
        heading = np.arctan2(circle[:, 1], circle[:, 0]) % (2 * np.pi)
    if not position.shape[1]:
        return Track(grid, np.empty((len(grid), 0)), "", heading, tuple(notes))
    position[~np.isfinite(position).all(axis=1)] = np.nan
    if (held := frozen(times, position)).any():
        notes.append(
            f"The position is frozen for {held.sum() * usual:,.0f} s, which are taken as not tracked."
        )
        position[held] = np.nan
    if np.isfinite(position[:, 0]).sum() < FEWEST_SAMPLES:
        raise InputError(f"{name} has next to no positions.")
    stray, limit = strays(position, round(GLITCH_S / usual))
    if stray.mean() > 0.001:
        notes.append(f"{stray.mean():.1%} of the positions jump away from the path, and are left out.")
    position[stray] = np.nan
    position = bridged(times, position, grid, limit)
    if (lost := np.isnan(position[:, 0]).sum() * step - held.sum() * usual) > 0.02 * (grid[-1] - grid[0]):
        notes.append(f"The position is missing for {lost:,.0f} s, in gaps too long to bridge.")
    return Track(grid, position, "", heading, tuple(notes))


def extent(position: Floats) -> float:
    """Return the width of the visited area along its longer axis, whatever a few stray points say."""
    return float(np.ptp(np.nanpercentile(position, [0.5, 99.5], axis=0), axis=0).max())


def strays(position: Floats, briefest: int) -> tuple[NDArray[np.bool_], float]:
    """Tell which samples jump away from the path, and return the longest believable step.

    They leave its running median, lie between two jumps for at most `briefest` samples, or stay at one value there,
    as a code for "lost" does. A dash by an animal that mostly sits still does none of these.
    """
    from scipy.ndimage import median_filter

    known, stray = np.flatnonzero(np.isfinite(position[:, 0])), np.zeros(len(position), dtype=bool)
    if len(known) < 3:
        return stray, np.inf
    path, width = position[known], extent(position)
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    long = 5 * float(np.percentile(steps, 90))
    limit = max(long, 0.3 * width, np.finfo(float).tiny)
    cuts = np.flatnonzero(steps > limit * np.sqrt(np.diff(known))) + 1
    for own in np.split(known, cuts) if len(cuts) else ():
        stray[own] = len(own) <= max(briefest, 1) or not np.ptp(position[own], axis=0).any()
    middle = np.column_stack([median_filter(own, max(briefest, 5) | 1, mode="nearest") for own in path.T])
    stray[known] |= np.linalg.norm(path - middle, axis=1) > max(long, 0.05 * width)
    return stray, limit


def bridged(
    times: Floats, values: Floats, grid: Floats, limit: float = np.inf, longest: float = LONGEST_GAP_S
) -> Floats:
    """Return the values at the grid's times, by straight lines, but not across long gaps or steps over `limit`."""
    known = np.isfinite(values).all(axis=1)
    if known.sum() < 2:
        return np.full((len(grid), values.shape[1]), np.nan)
    usual = float(np.median(np.diff(times)))
    times, values = times[known], values[known]
    found = np.column_stack([np.interp(grid, times, own) for own in values.T])
    spans, steps = np.diff(times), np.linalg.norm(np.diff(values, axis=0), axis=1)
    is_jump = steps > limit * np.sqrt(np.maximum(spans / usual, 1))
    is_broken = np.r_[True, (spans > max(longest, 1.5 * usual)) | is_jump, True]
    is_sampled = abs(times[nearest(times, grid)] - grid) < 0.01 * usual
    found[is_broken[np.searchsorted(times, grid)] & ~is_sampled] = np.nan
    # A jump that stays, such as a return to the start of a virtual track, must not count as speed.
    found[np.minimum(np.searchsorted(grid, times[1:][is_jump] - 0.01 * usual), len(grid) - 1)] = np.nan
    return found


def nearest(times: Floats, wanted: Floats) -> NDArray[np.intp]:
    """Return the place of the sample that is closest to each wanted time."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def runs(mask: ArrayLike) -> NDArray[np.intp]:
    """Return the first place, and the one after the last, of each stretch in which `mask` is true.

    >>> runs(np.array([True, True, False, True])).tolist()
    [[0, 2], [3, 4]]
    """
    return np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2)


def frozen(times: Floats, values: Floats) -> NDArray[np.bool_]:
    """Tell which samples lie in a long stretch of exactly one value."""
    held = np.zeros(len(times), dtype=bool)
    still = runs((np.diff(values, axis=0) == 0).all(axis=1))
    for first, last in still[times[still[:, 1]] - times[still[:, 0]] >= FROZEN_S]:
        held[first : last + 1] = True
    return held


def _width(series: Series) -> int:
    return series.shape[1] if series.shape[1:] else 1


def _is_heading(series: Series) -> bool:
    said = words(series.name.partition("/")[2])
    if _width(series) > 1 or re.search("wheel|velocity|speed", said):
        return False
    is_named = re.search(r"\b(compass|hd|heading|head ?(dir|direction|angle))\b", said)
    return bool(is_named)
