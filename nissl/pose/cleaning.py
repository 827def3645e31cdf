"""From a tracker's points to each animal's path."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from nissl.arrays import Floats
from nissl.data.acquired import tracking
from nissl.data.acquired.readers.pose.points import Pose
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.errors import Ambiguous, InputError
from nissl.phrases import listed
from nissl.pose import straying
from nissl.pose.parameters import PoseParameters
from nissl.tables.matching import words

USUAL_RATE = 30
"""Where no rate is known, the filters' lengths in seconds are turned into frames at this one."""
_FEWEST_FRAMES = 20
_FASTEST_LENGTHS = 30
"""Body lengths a second."""


@dataclass(frozen=True)
class Animal:
    """One animal in one video. `points` is frames by `parts` by x and y, with NaN where they are not known.

    `followed` marks the parts whose mean is its position, and `body` those that make up its body. `unsure` is the
    share of the followed points that were dropped as such, and `outside` are the frames, from the window's start, in
    which they lay far outside the arena. The file's own coordinates are `points` over `scale`.
    """

    points: Floats = field(repr=False)
    parts: list[str]
    followed: list[int]
    body: list[int]
    rate: float | None
    unit: str
    scale: float
    unsure: float
    is_image: bool
    outside: tuple[int, ...] = field(default=(), repr=False)

    @property
    def pace(self) -> float:
        return self.rate or USUAL_RATE

    @property
    def position(self) -> Floats:
        return mean_of_known(self.points[:, self.followed])

    def moves(self, smoothing: float, parts: list[int]) -> Floats:
        """Return each part's step from one frame to the next, smoothed by a Gaussian of so many seconds."""
        steps = np.diff(self.points[:, parts], axis=0)
        if not smoothing:
            return steps
        known = np.isfinite(steps)
        total, weight = (
            gaussian_filter1d(each, smoothing * self.pace, axis=0)
            for each in (np.nan_to_num(steps), known * 1.0)
        )
        return np.asarray(np.where(known, total / np.maximum(weight, 1e-12), np.nan))

    def steps(self, smoothing: float) -> Floats:
        """Return the length of each step. Moves are averaged, not places, so that a lost part shifts nothing."""
        return np.asarray(np.linalg.norm(mean_of_known(self.moves(smoothing, self.followed)), axis=1))

    @property
    def length(self) -> float:
        """Return the usual distance between the two parts of the body that lie furthest apart, or 0."""
        return _length(self.points[:, self.body])

    @cached_property
    def landmarks(self) -> dict[str, Floats]:
        return {self.parts[at]: own for at, own in _landmarks(self.points, self.body).items()}


def _length(body: Floats) -> float:
    some = body[:: max(len(body) // 500, 1)]
    apart = np.linalg.norm(some[:, :, None] - some[:, None], axis=3).reshape(len(some), -1)
    return float(np.nan_to_num(pd.DataFrame(apart).median().max()))


def _landmarks(points: Floats, body: list[int]) -> dict[int, Floats]:
    """Return the place of each point that stays where it is, as an arena's corner does."""
    position = mean_of_known(points[:, body])
    reach, found = tracking.extent(position), dict[int, Floats]()
    for at in range(points.shape[1]):
        own = points[np.isfinite(points[:, at, 0]), at]
        if 4 * len(own) > len(points):
            low, middle, high = np.percentile(own, [20, 50, 80], axis=0)
            found |= {at: middle} if (high - low).max() < 0.03 * reach else {}
    # An animal that mostly sits still has such points too, and they lie where it does.
    seat = np.nanmedian(position, axis=0)
    is_seated = np.ptp(np.nanpercentile(position, [20, 80], axis=0), axis=0).max() < 0.04 * reach
    return {at: own for at, own in found.items() if not is_seated or np.hypot(*(own - seat)) > 0.2 * reach}


def mean_of_known(points: Floats) -> Floats:
    """Return the mean over the second axis, of the values that are not NaN."""
    count = np.isfinite(points).sum(axis=1)
    return np.asarray(np.where(count, np.nansum(points, axis=1) / np.maximum(count, 1), np.nan))


def rate_of(pose: Pose, times: Floats, data: Dataset, asked: PoseParameters, is_needed: bool) -> float | None:
    """Return the frames a second, or None if they are unknown and the question does without."""
    try:
        seconds = tracking.in_seconds(times, pose.clock, asked.rate or tracking.frame_rate(data), [])
    except Ambiguous:
        if is_needed:
            raise
        return None
    return float(1 / np.nanmedian(np.diff(seconds)))


@remembered
def animals_in(pose: Pose, data: Dataset, asked: PoseParameters, needs_rate: bool) -> dict[str, Animal]:
    """Return each track without its unsure points and jumps, on an even clock, and with short gaps bridged."""
    times, points = pose.read()
    forward = times > np.fmax.accumulate(np.r_[-np.inf, times[:-1]])
    if forward.sum() < max(_FEWEST_FRAMES, 0.9 * len(times)):
        raise InputError("It has too few frames, or their clock does not run forward.")
    times, points = times[forward], points[forward]
    rate, step = rate_of(pose, times, data, asked, needs_rate), float(np.median(np.diff(times)))
    frames, pace = (times - times[0]) / step, rate or USUAL_RATE
    if frames[-1] > 100 * len(frames):
        raise InputError("Its clock leaps, so it is not one recording.")
    grid = np.arange(int(frames[-1] + 1e-6) + 1)
    window = (grid >= asked.start * pace - 1e-6) & (grid < (asked.stop or np.inf) * pace - 1e-6)
    if window.sum() < _FEWEST_FRAMES:
        raise InputError(f"It lasts {len(grid) / pace:,.0f} s, so the window holds next to nothing.")
    is_sure = ~(points[..., 2] < (asked.cutoff or pose.cutoff)) & np.isfinite(points[..., :2]).all(axis=3)
    sure, limits = np.where(is_sure[..., None], points[..., :2], np.nan), np.zeros(points.shape[1:3])
    cleaned = np.full((len(grid), *points.shape[1:3], 2), np.nan)

    def bridge(track: int, part: int) -> None:
        cleaned[:, track, part] = tracking.bridged(
            frames,
            sure[:, track, part],
            grid.astype(float),
            limits[track, part],
            tracking.LONGEST_GAP_S * pace,
        )

    for track, part in np.ndindex(points.shape[1:3]):
        own = sure[:, track, part]
        stray, limits[track, part] = tracking.strays(own, round(tracking.GLITCH_S * pace))
        # A tracker that is switched off holds its last value. A real animal's points always tremble.
        stray |= tracking.frozen(frames / pace, own) & (len(pose.parts) == 1)
        own[stray], is_sure[stray, track, part] = np.nan, False
        bridge(track, part)
    # The camera may run before the animal is put in, and after it is taken out.
    is_present = np.isfinite(cleaned).any(axis=(1, 2, 3))
    bodies = {at: _body(cleaned[is_present, at], pose.parts) for at in range(len(pose.tracks))}
    if not any(bodies.values()):
        raise InputError("No point is sure in half of its frames.")
    on_grid = np.minimum(frames.round().astype(int), len(grid) - 1)
    is_off = np.zeros((len(grid), *points.shape[1:3]), dtype=bool)
    for track, body in bodies.items():
        if body and not asked.keep_outside:
            off, jumps = _astray(sure[:, track], body, pace)
            is_off[on_grid, track], sure[:, track][off] = off, np.nan
            for part in np.flatnonzero(off.any(axis=0)):
                bridge(track, int(part))
            # The step into a frame that is unknown counts for nothing.
            when, which = np.nonzero(jumps)
            cleaned[on_grid[when], track, which] = np.nan
    visited = np.vstack([cleaned[:, at, body].reshape(-1, 2) for at, body in bodies.items()])
    scale, unit = _scale(pose, visited, data, asked)
    is_sure = is_sure[(window & is_present)[on_grid]]
    animals, is_image = {}, pose.unit == tracking.PIXELS
    for at, body in bodies.items():
        followed, own = _followed(pose.parts, body, asked.part), cleaned[window, at] * scale
        seen = np.isfinite(own[:, followed]).any(axis=(1, 2)).sum()
        outside = is_off[window, at][:, followed].any(axis=1) & np.isnan(own[:, followed]).all(axis=(1, 2))
        if body and seen >= max(0.5 * (is_present[window] & ~outside).sum(), 0.2 * len(own)):
            unsure = float(1 - is_sure[:, at, followed].mean())
            animals[pose.tracks[at]] = Animal(
                own,
                pose.parts,
                followed,
                body,
                rate,
                unit,
                scale,
                unsure,
                is_image,
                tuple(np.flatnonzero(outside)),
            )
    if not animals:
        raise InputError(f"The {asked.part or 'body'} is lost in over half of the frames.")
    return animals


def _astray(points: Floats, body: list[int], pace: float) -> tuple[straying.Mask, straying.Mask]:
    """Tell which of a track's points, frames by parts, lie far outside the arena, and which of the rest leap."""
    fixed, length = _landmarks(points, body), _length(points[:, body])
    own, fastest = [at for at in range(points.shape[1]) if at not in fixed], _FASTEST_LENGTHS * length / pace
    off, jumps = np.zeros((2, *points.shape[:2]), dtype=bool)
    if own:
        off[:, own] = straying.off_arena(points[:, own], list(fixed.values()), length, fastest or np.inf)
    # Where most of the body is off the arena, the rest of it is not in there either.
    is_known = np.isfinite(points[..., 0])
    is_gone = 2 * off[:, body].sum(axis=1) > is_known[:, body].sum(axis=1)
    off[:, own] |= is_gone[:, None] & is_known[:, own]
    for at in own:
        jumps[:, at] = straying.leaps(np.where(off[:, at, None], np.nan, points[:, at]), fastest or np.inf)
    return off, jumps


def _body(points: Floats, parts: list[str]) -> list[int]:
    """Return the parts that are mostly seen and that travel, unlike an arena's corners. A tail's end only swings."""
    seen = [at for at in range(len(parts)) if np.isfinite(points[:, at, 0]).sum() > len(points) / 2]
    ranges = {at: tracking.extent(points[:, at]) for at in seen}
    mobile = [at for at in seen if ranges[at] >= 0.25 * max(ranges.values())]
    fixed = _landmarks(points, mobile) if mobile else {}
    # One of several corners that is sometimes found elsewhere has not travelled.
    if len(fixed.keys() - mobile) > 3:
        mobile = [at for at in mobile if at not in fixed] or mobile
    trunk = [at for at in mobile if not re.search(r"tail(?!.*(base|root|start))", words(parts[at]))]
    return trunk or mobile


def _followed(parts: list[str], body: list[int], wanted: str) -> list[int]:
    if not wanted:
        centre = [at for at in body if re.fullmatch(r"(body ?)?cent(er|re|roid)", words(parts[at]))]
        return centre[:1] or body
    spelled = [words(each).replace(" ", "") for each in (wanted, *parts)]
    if spelled[0] not in spelled[1:]:
        raise InputError(f"No body part is called {wanted!r}. There are {listed(parts, most=20)}.")
    return [spelled[1:].index(spelled[0])]


def _scale(pose: Pose, visited: Floats, data: Dataset, asked: PoseParameters) -> tuple[float, str]:
    if asked.pixels_per_cm:
        return 1 / asked.pixels_per_cm, "cm"
    if asked.arena_cm:
        return asked.arena_cm / float(np.ptp(corners(visited), axis=0).max()), "cm"
    scale, unit = tracking.scale_of(data, pose.unit, visited, "the tracking")
    if asked.in_cm and unit != "cm":
        question = "The tracking has no scale. How many cm wide is the arena? Or say “12 pixels per cm”."
        raise Ambiguous(question, "arena_cm", ["25", "30", "40", "45", "50", "60", "100"])
    return scale, unit


def corners(visited: Floats) -> Floats:
    """Return the lowest and the highest x and y of the arena, taken to be what the points reached."""
    return np.asarray(np.nanpercentile(visited, [0.1, 99.9], axis=0))
