"""Animals that forage unevenly, with place, grid and direction cells, or with cells that only burst and drift."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from nissl.arrays import Floats
from nissl.data.acquired.tracking import Track
from nissl.spatial import decoding, tuning
from nissl.spatial.parameters import SpatialParameters
from nissl.spatial.sampling import Sampled, Variable, path_of

RATE, WIDTH, SPACING, FIELD_SD = 20, 100, 40, 8


def smooth_noise(random: np.random.Generator, shape: tuple[int, ...], seconds: float) -> Floats:
    """Return noise with an SD of about 1 that changes over so many seconds."""
    from scipy.signal import fftconvolve

    kernel = np.exp(-0.5 * np.linspace(-3, 3, int(6 * seconds * RATE)) ** 2).reshape(
        -1, *[1] * (len(shape) - 1)
    )
    noise = random.normal(size=(shape[0] + len(kernel) - 1, *shape[1:]))
    return np.asarray(fftconvolve(noise, kernel / np.linalg.norm(kernel), "valid", axes=0))


def foraging(random: np.random.Generator, seconds: int = 600) -> Track:
    """Return a path with pauses, which keeps to the walls and favours one corner."""
    count = seconds * RATE
    speed = np.maximum(16 + 12 * smooth_noise(random, (count,), 2), 0.1) / RATE
    course = np.cumsum(smooth_noise(random, (count,), 0.5)) / RATE
    free = np.cumsum(speed[:, None] * np.c_[np.cos(course), np.sin(course)], axis=0) + random.uniform(
        0, WIDTH, 2
    )
    share = abs(free / WIDTH % 2 - 1)
    position = WIDTH * (share - 0.08 * np.sin(2 * np.pi * share)) ** 1.3
    heading = np.arctan2(*gaussian_filter1d(np.gradient(position, axis=0), 3, axis=0).T[::-1])
    return Track(
        np.arange(count) / RATE,
        position,
        "cm",
        (heading + 0.3 * smooth_noise(random, (count,), 1)) % (2 * np.pi),
    )


def place_rates(track: Track, centres: Floats, sd: float = FIELD_SD) -> Floats:
    return np.asarray(np.exp(-((track.position[:, None] - centres) ** 2).sum(axis=2) / 2 / sd**2))


def grid_rates(track: Track, random: np.random.Generator, cells: int) -> Floats:
    waves = 4 * np.pi / 3**0.5 / SPACING * np.exp(1j * np.radians([10, 70, 130]))
    offsets = (track.position[:, None] - random.uniform(0, WIDTH, (cells, 2))) @ np.array(
        [waves.real, waves.imag]
    )
    return np.asarray(np.maximum(np.cos(offsets).sum(axis=2), 0) / 3)


def restless_counts(random: np.random.Generator, samples: int, cells: int, rate: float = 2) -> Floats:
    """Return spike counts that come in bursts, wander over half a minute, partly together, and drift throughout."""
    wander = 0.5 * (smooth_noise(random, (samples, cells), 15) + smooth_noise(random, (samples, 1), 15))
    drift = np.linspace(-0.5, 0.5, samples)[:, None] * random.normal(0, 1, cells)
    bursts = random.poisson(rate / 3 / RATE * np.exp(wander + drift))
    return np.asarray(bursts + random.poisson(2 * bursts), dtype=float)


def write_session(folder: Path, track: Track, counts: Floats, random: np.random.Generator) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    x, y = track.position.T
    moves = {
        "time_s": track.times,
        "x_cm": x,
        "y_cm": y,
        "heading_deg": np.degrees(np.asarray(track.heading)),
    }
    pd.DataFrame(moves).to_parquet(folder / "position.parquet")
    sample, unit = (np.repeat(each, counts[counts > 0].astype(int)) for each in np.nonzero(counts))
    times = track.times[sample] + random.uniform(-0.5, 0.5, len(sample)) / RATE
    pd.DataFrame({"unit": unit, "time_s": times}).to_parquet(folder / "spikes.parquet")


def foraging_rat(folder: Path, seed: int = 0) -> Path:
    """Write 900 s of 24 units: 0 to 7 have a field, 8 to 15 a grid, 16 to 19 a direction, and the rest nothing."""
    random = np.random.default_rng(seed)
    track = foraging(random, 900)
    facing = np.exp(4 * (np.cos(np.asarray(track.heading)[:, None] - np.radians([0, 90, 180, 270])) - 1))
    tuned = np.hstack(
        [place_rates(track, random.uniform(20, 80, (8, 2))), grid_rates(track, random, 8), facing]
    )
    counts = np.hstack([random.poisson((0.1 + 15 * tuned) / RATE), restless_counts(random, len(tuned), 4)])
    write_session(folder, track, counts, random)
    return folder


def _sampled(track: Track, counts: Floats, variable: Variable) -> Sampled:
    path = path_of(track, variable, SpatialParameters())
    activity = (RATE * counts[path.used]).astype(np.float32)
    return Sampled(path, activity, pd.DataFrame(index=list(map(str, range(counts.shape[1])))), True)


def untuned(seed: int, variable: Variable = "position", cells: int = 10) -> Sampled:
    random = np.random.default_rng(seed)
    track = foraging(random)
    return _sampled(track, restless_counts(random, len(track.times), cells), variable)


def irregular_fields(seed: int, cells: int = 3) -> Sampled:
    random = np.random.default_rng(seed)
    track = foraging(random)
    rates = [place_rates(track, random.uniform(0, WIDTH, (6, 2)), 6).sum(axis=1) for _ in range(cells)]
    return _sampled(track, random.poisson((0.1 + 12 * np.column_stack(rates)) / RATE) * 1.0, "position")


def _population_p(sampled: Sampled, kind: tuning.Kind) -> float:
    # Grid scores are slow, and 60 shifts can just give a p of 0.049.
    asked = SpatialParameters().model_copy(update={"permutations": 60 if kind is tuning.GRID else 200})
    found = tuning.tuning_of(sampled, kind, asked)
    return tuning.population_test([found], kind.least)[1]


def _untuned_p(seed: int, kind: tuning.Kind, cells: int = 10) -> float:
    return _population_p(untuned(seed, "heading" if kind is tuning.DIRECTION else "position", cells), kind)


def _decoding_p(seed: int) -> float:
    sampled = untuned(seed)
    bins = tuning.bins_for(sampled.path, tuning.PLACE, SpatialParameters())
    medians = decoding.decode(sampled, bins, 0.5, 5, 60).medians
    return float(np.mean(medians <= medians[0]))


PLANTED = {"foraging_rat": foraging_rat}
COVERS = {"foraging_rat": "decode_position grid_cells head_direction place_cells"}
_RESTLESS = "uneven occupancy, bursts and drifting rates"
NULLS = {
    f"place_cells: {_RESTLESS}": partial(_untuned_p, kind=tuning.PLACE),
    f"grid_cells: {_RESTLESS}": partial(_untuned_p, kind=tuning.GRID, cells=3),
    "grid_cells: six fields at random places": lambda seed: _population_p(
        irregular_fields(seed), tuning.GRID
    ),
    f"head_direction: {_RESTLESS}": partial(_untuned_p, kind=tuning.DIRECTION),
    f"decode_position: {_RESTLESS}": _decoding_p,
}
