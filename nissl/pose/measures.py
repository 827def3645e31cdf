"""Distance, speed, time in zones, freezing and the distance between animals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.data.acquired.tracking import runs
from nissl.data.remembering import remembered
from nissl.errors import InputError
from nissl.phrases import listed, number
from nissl.pose.cleaning import Animal, corners, mean_of_known
from nissl.pose.parameters import PoseParameters
from nissl.study.variables import Variable

Mask = NDArray[np.bool_]
QUADRANTS = ["top_left", "top_right", "bottom_left", "bottom_right"]
_HALVES = ["left", "right", "top", "bottom"]
SHARES = {
    "centre": "in the centre",
    "periphery": "in the periphery",
    **{name: f"in the {name} half" for name in _HALVES},
    **{name: f"in the {name.replace('_', ' ')} quadrant" for name in QUADRANTS},
    "zone": "in the zone",
    "freezing": "freezing",
    "near": "within a body length of each other",
}
_AMOUNTS = {
    "distance": ("distance travelled", "{}"),
    "speed": ("mean speed", "{}/s"),
    "top_speed": ("top speed", "{}/s"),
    "entries": ("number of entries", ""),
    "freezing_bouts": ("number of freezing bouts", ""),
    "separation": ("distance between the animals", "{}"),
    "mean_x": ("mean position in x", "{}"),
    "mean_y": ("mean position in y", "{}"),
    "unsure": ("share of unsure points", ""),
}
_SETS = {"halves": _HALVES, "quadrants": QUADRANTS, "position": ["mean_x", "mean_y"]}
KNOWN = [*_AMOUNTS, *SHARES]
MINUTE, _MOST_BINS = "minute", 20
TIMED = {"speed", "top_speed", "freezing", "freezing_bouts"}
OF_THE_ARENA = {"centre", "periphery", "entries", *_HALVES, *QUADRANTS}
STILL_LENGTHS, STILL_SMOOTHING_S, BRIEFEST_S = 0.1, 0.1, 0.2


@dataclass(frozen=True)
class Arena:
    """The box between two corners, or the ellipse within it."""

    low: Floats
    high: Floats
    is_round: bool

    def placed(self, position: Floats) -> Floats:
        """Return positions from the arena's middle, so that its walls are at -1 and 1."""
        return np.asarray((2 * position - self.low - self.high) / np.maximum(self.high - self.low, 1e-12))


def arena_of(animals: Sequence[Animal]) -> Arena:
    """Return the area that the bodies reached. It is round if they ran along a circle and never beyond it."""
    visited = np.vstack([each.points[:, each.body].reshape(-1, 2) for each in animals])
    low, high = corners(visited)
    box = Arena(low, high, False)
    placed = box.placed(visited[np.isfinite(visited[:, 0])])
    sectors = (np.arctan2(*placed.T) / np.pi * 4 + 0.5) % 8 // 1
    reach = pd.Series(np.hypot(*placed.T)).groupby(sectors).quantile(0.995)
    return Arena(low, high, bool(len(reach) == 8 and reach.between(0.85, 1.12).all()))


def named(asked: PoseParameters) -> list[str]:
    """Return the measures that the question names, in its order."""
    related = [each for each in asked.predictors + asked.covariates if each in KNOWN]
    names = [one for each in asked.measures for one in _SETS.get(each, [each])]
    if unknown := [each for each in names if each not in KNOWN]:
        raise InputError(
            f"I cannot measure {listed(unknown)} from a pose. Name one of {listed(KNOWN, 'or', 30)}."
        )
    if asked.zone_x or asked.zone_y:
        # In "a circle with its centre at", the centre is not the arena's.
        names = [each for each in names if each != "centre" or not asked.radius]
        names += ["zone"]
    return list(dict.fromkeys([*names, *related]))


def variable(name: str, unit: str) -> Variable:
    if name in SHARES:
        return Variable(name=name, kind="amount", label=f"share of time {SHARES[name]}")
    return Variable(name=name, kind="amount", label=_AMOUNTS[name][0], unit=_AMOUNTS[name][1].format(unit))


def zones(animal: Animal, arena: Arena, asked: PoseParameters) -> dict[str, Mask]:
    """Tell for each frame whether the animal is in each zone. In pixels y runs down, as in the video."""
    position = animal.position
    x, y = arena.placed(position).T
    y = -y if animal.is_image else y
    reach = np.hypot(x, y) if arena.is_round else np.maximum(abs(x), abs(y))
    found = {"centre": reach <= asked.centre_width, "periphery": reach > asked.centre_width}
    found |= {"left": x < 0, "right": x >= 0, "top": y > 0, "bottom": y <= 0}
    found |= {name: found[name.split("_")[0]] & found[name.split("_")[1]] for name in QUADRANTS}
    stored = position / animal.scale
    if asked.radius:
        found["zone"] = np.hypot(*(stored - [*asked.zone_x, *asked.zone_y]).T) <= asked.radius
    for at, (low, high) in enumerate(map(np.transpose, asked.rectangles)):
        found[f"rectangle_{at + 1}"] = ((stored >= low) & (stored <= high)).all(axis=1)
        found["zone"] = found.get("zone", False) | found[f"rectangle_{at + 1}"]
    return found


def still_speed(animal: Animal, arena: Arena, asked: PoseParameters) -> float:
    """Return the speed under which an animal is still. One point has no size, so a fifth of the arena stands in."""
    return asked.still_speed or STILL_LENGTHS * (animal.length or float((arena.high - arena.low).max()) / 5)


def freezing(animal: Animal, arena: Arena, asked: PoseParameters) -> Mask:
    """Tell for each step whether the body's parts stay slow for long enough. Grooming moves some of them."""
    speeds = np.linalg.norm(animal.moves(STILL_SMOOTHING_S, animal.body), axis=2) * animal.pace
    is_still = mean_of_known(speeds) < still_speed(animal, arena, asked)
    return lasting(~lasting(~is_still, BRIEFEST_S * animal.pace), asked.still_for * animal.pace)


def lasting(mask: Mask, frames: float) -> Mask:
    """Return the mask without its stretches of fewer frames.

    >>> lasting(np.array([True, False, True, True]), 2).tolist()
    [False, False, True, True]
    """
    kept = np.zeros_like(mask)
    for first, last in runs(mask):
        kept[first:last] = last - first >= frames - 1e-6
    return kept


def separation(animals: Sequence[Animal]) -> Floats:
    """Return the distance within each pair of animals, with a row for each frame."""
    if len(animals) < 2:
        raise InputError("Only one animal was tracked, so there is no distance between animals.")
    apart = [np.linalg.norm(one.position - other.position, axis=1) for one, other in combinations(animals, 2)]
    return np.column_stack(apart)


@remembered
def in_bins(animals: dict[str, Animal], names: Sequence[str], asked: PoseParameters) -> pd.DataFrame:
    """Return a row for each track in each whole time bin, with the minute at which that ends."""
    first, arena = next(iter(animals.values())), arena_of(list(animals.values()))
    frames = asked.time_bin * first.pace
    count = int(len(first.points) / frames + 0.01)
    if not 2 <= count <= _MOST_BINS:
        raise InputError(
            f"Its {len(first.points) / first.pace:,.0f} s hold {count} bins of {asked.time_bin:g} s, and this needs "
            f"2 to {_MOST_BINS}. Name another length, as in “30 s bins”."
        )
    rows = []
    for at in range(count):
        # The step out of a bin's last frame is its own, so that the bins add up.
        part = slice(round(at * frames), round((at + 1) * frames) + 1)
        own = {track: replace(each, points=each.points[part]) for track, each in animals.items()}
        if own := {track: each for track, each in own.items() if np.isfinite(each.steps(0)).any()}:
            end = round((asked.start + (at + 1) * asked.time_bin) / 60, 2)
            rows.append(measure(own, names, asked, arena).assign(**{MINUTE: end}))
    return pd.concat(rows, ignore_index=True)


@remembered
def measure(
    animals: dict[str, Animal], names: Sequence[str], asked: PoseParameters, arena: Arena | None = None
) -> pd.DataFrame:
    """Return a row for each track of a video. Shares and means are of the frames in which it was seen."""
    every = list(animals.values())
    arena, together = arena or arena_of(every), {}
    if "zone" in names and not (asked.zone_x or asked.zone_y):
        places = {part: own / every[0].scale for part, own in every[0].landmarks.items()}
        fixed = listed((f"{part} ({number(x)}, {number(y)})" for part, (x, y) in places.items()), most=16)
        raise InputError(
            "The tracking does not say where that is. Ask again with it in the file's coordinates, as “x from 100 to "
            "300, y from 50 to 200” for each rectangle, or as “x 200, y 150, radius 40”."
            + (f" The points that stay in place are at {fixed}." if places else "")
        )
    if OF_THE_ARENA & set(names) and not (arena.high - arena.low).all():
        raise InputError("The position is along a line, which has no zones of an arena.")
    if {"separation", "near"} & set(names):
        apart, length = separation(every), np.mean([each.length for each in every])
        if not len(apart := apart[np.isfinite(apart)]):
            raise InputError("The animals are never seen in the same frame.")
        if "near" in names and not length:
            raise InputError("Nearness is counted in body lengths, and one point gives no length.")
        together = {"separation": apart.mean(), "near": np.mean(apart < length)}
    rows = [
        {"track": track} | _of_one(each, arena, names, asked) | together for track, each in animals.items()
    ]
    return pd.DataFrame(rows)


def _of_one(animal: Animal, arena: Arena, names: Sequence[str], asked: PoseParameters) -> dict[str, float]:
    steps, position = animal.steps(asked.smoothing), animal.position
    is_seen, inside = np.isfinite(position[:, 0]), zones(animal, arena, asked)
    row = {name: own[is_seen].mean() for name, own in inside.items()}
    # A head that wavers on the line enters once.
    brief, entered = BRIEFEST_S * animal.pace, inside["zone" if "zone" in inside else "centre"][is_seen]
    row["entries"] = np.count_nonzero(runs(lasting(~lasting(~entered, brief), brief))[:, 0])
    if TIMED & set(names):
        frozen = freezing(animal, arena, asked)
        row |= {"freezing": frozen[np.isfinite(steps)].mean(), "freezing_bouts": len(runs(frozen))}
        row |= {
            "speed": np.nanmean(steps) * animal.pace,
            "top_speed": np.nanpercentile(steps, 99) * animal.pace,
        }
    row |= {"distance": np.nansum(steps), "unsmoothed": np.nansum(animal.steps(0))}
    row["outside"] = len(animal.outside) / len(position)
    row["last_outside"] = max(animal.outside, default=0) + 1 + asked.start * animal.pace
    row |= {"mean_x": position[is_seen, 0].mean(), "mean_y": position[is_seen, 1].mean()}
    row |= {"unsure": animal.unsure, "lost": 1 - is_seen.mean(), "frames": len(position)}
    return row | {"seconds": len(position) / animal.rate if animal.rate else np.nan}
