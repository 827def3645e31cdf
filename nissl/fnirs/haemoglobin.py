"""From light to changes in oxygenated and deoxygenated haemoglobin."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne
import numpy as np
from mne.preprocessing import nirs
from numpy.typing import NDArray

from nissl.arrays import Floats, Rows
from nissl.data.remembering import remembered
from nissl.errors import Ambiguous, InputError
from nissl.files.listing import parsing, require_content
from nissl.phrases import number
from nissl.study import facts

CHROMOPHORES = {"hbo": "HbO", "hbr": "HbR"}
SHORT, LEAST_COUPLING, MOTION_DEVIATIONS = 0.012, 0.3, 10
_PULSE, _DISTANCES, _MICROMOLAR = (0.7, 2.5), (0.01, 0.06), {"M": 1e6, "mM": 1e3, "µM": 1.0}
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Settings:
    """`band` is in Hz."""

    pathlength: float = 6
    band: tuple[float, float] = (0.01, 0.5)
    corrects_motion: bool = False
    regresses_short: bool = True


@dataclass(frozen=True)
class Haemoglobin:
    """The good long channels. `values` is chromophore by channel by time, in µM, and `moved` channel by time.

    `poor` are the channels that were left out, and `short` counts those that were regressed out. `has_pulse` says
    whether their quality could be judged, and `is_converted` whether the file held light.
    """

    values: Floats
    moved: Mask
    rate: float
    names: list[str]
    poor: list[str]
    short: int
    has_pulse: bool
    is_converted: bool


@remembered
def load(file: Path, settings: Settings, stated: Callable[[str], str]) -> Haemoglobin:
    """Return a SNIRF file's haemoglobin. `stated` gives the Study's facts, for a scale that is not plausible."""
    require_content(file)
    with warnings.catch_warnings(action="ignore"), mne.use_log_level("ERROR"):
        with parsing(file.name):
            raw = mne.io.read_raw_snirf(file, preload=True)
        return _converted(raw, file.name, settings, stated)


def _converted(raw: Any, name: str, settings: Settings, stated: Callable[[str], str]) -> Haemoglobin:
    kinds, rate = set(raw.get_channel_types()), raw.info["sfreq"]
    is_light = kinds in ({"fnirs_cw_amplitude"}, {"fnirs_od"})
    if not is_light and kinds != set(CHROMOPHORES):
        raise InputError("It holds neither continuous-wave light, optical density nor haemoglobin.")
    if raw.times[-1] < 30:
        raise InputError(f"It lasts {raw.times[-1]:.0f} s, which is too short for a haemodynamic response.")
    pairs = np.array([each.split()[0] for each in raw.ch_names])
    names = list(dict.fromkeys(pairs.tolist()))
    rows = [np.flatnonzero(pairs == each) for each in names]
    light = raw.get_data()
    is_dead = ~np.isfinite(light).all(axis=1) | (np.ptp(light, axis=1) == 0)
    is_good = np.array([not is_dead[each].any() for each in rows])
    raw.apply_function(lambda values: np.where(is_dead[:, None], 1, values), "all", channel_wise=False)
    distances = nirs.source_detector_distances(raw.info)[[each[0] for each in rows]]
    if kinds == {"fnirs_cw_amplitude"}:
        raw = nirs.optical_density(raw)
    moved = _moved(raw.get_data(), rate)
    coupling = _coupling(raw.get_data(), rows, rate) if is_light and rate >= 3 else np.zeros(len(rows))
    # Where most channels show no pulse, the device has filtered it away or is too slow for it.
    has_pulse = bool((coupling >= LEAST_COUPLING).mean() >= 0.5)
    is_good &= (coupling >= LEAST_COUPLING) | (not has_pulse)
    if settings.corrects_motion:
        raw = nirs.temporal_derivative_distribution_repair(raw)
    if is_light:
        scale = _distance_scale(distances, name, stated)
        raw, gain, distances = nirs.beer_lambert_law(raw, settings.pathlength), 1e6 / scale, distances * scale
        is_good &= distances > 0
    else:
        gain = _concentration_gain(float(np.median(light[~is_dead].std(axis=1))), name, stated)
    values = gain * np.array([raw.get_data([f"{each} {kind}" for each in names]) for kind in CHROMOPHORES])
    values = filtered(values, rate, settings.band)
    is_short = (distances > 0) & (distances < SHORT) & (distances < np.nanmax(distances) / 2)
    kept, short = is_good & ~is_short, is_good & is_short & settings.regresses_short
    if not kept.any():
        raise InputError("None of its long channels is usable.")
    own = values[:, kept]
    if short.any():
        scalp = values[:, short].mean(axis=1, keepdims=True)
        own = own - scalp * (own * scalp).sum(axis=2, keepdims=True) / (scalp**2).sum(axis=2, keepdims=True)
    good, poor = (np.array(names)[each].tolist() for each in (kept, ~is_good))
    shaken = np.array([moved[each].any(axis=0) for each in rows])[kept]
    return Haemoglobin(own, shaken, rate, good, poor, int(short.sum()), has_pulse, is_light)


def filtered(values: Floats, rate: float, band: tuple[float, float]) -> Floats:
    """Return the values after a zero-phase Butterworth filter of order 4."""
    if band[0] >= rate / 2:
        raise InputError(f"It is sampled at {rate:g} Hz, so it holds nothing above {band[0]:g} Hz.")
    high = band[1] if band[1] < rate / 2 else None
    rows = values.reshape(-1, values.shape[-1])
    return np.reshape(
        mne.filter.filter_data(rows, rate, band[0], high, method="iir", verbose="error"), values.shape
    )


def _coupling(density: Floats, rows: list[Rows], rate: float) -> Floats:
    """Return each channel's scalp coupling index: how alike its wavelengths' pulses are.

    It is taken over windows, since motion fakes it.
    """
    size, pairs = round(10 * rate), np.transpose([each[:2] for each in rows])
    pulses = filtered(density, rate, _PULSE)[pairs, : density.shape[1] // size * size]
    pulses = pulses.reshape(*pairs.shape, -1, size)
    norms = np.linalg.norm(pulses, axis=3).prod(axis=0)
    return np.asarray(np.median(pulses.prod(axis=0).sum(axis=2) / np.maximum(norms, 1e-300), axis=1))


def _moved(values: Floats, rate: float) -> Mask:
    """Return where a channel changes within a second by ten times more than it usually does."""
    lag = max(round(rate), 1)
    change = np.abs(values[:, lag:] - values[:, :-lag])
    limit = MOTION_DEVIATIONS * 1.4826 * np.median(change, axis=1, keepdims=True)
    return np.pad(change > limit, ((0, 0), (lag // 2, lag - lag // 2)))


def _distance_scale(distances: Floats, name: str, stated: Callable[[str], str]) -> float:
    """Return the power of ten by which the optodes' positions are off, which a person has to confirm."""
    if not (distances > 0).any():
        raise InputError("It has no positions of its optodes, so light cannot be turned into haemoglobin.")
    usual = float(np.quantile(distances[distances > 0], 0.6))
    scales = [10.0**power for power in range(-3, 4) if _DISTANCES[0] <= usual * 10.0**power <= _DISTANCES[1]]
    if not scales:
        raise InputError(
            f"Its sources and detectors lie {number(1000 * usual)} mm apart, which fits no unit."
        )
    if scales[0] != 1 and not stated("optodes.distance"):
        raise Ambiguous(
            f"In {name}, sources and detectors lie {number(1000 * usual)} mm apart, which is not plausible. "
            "How far apart are they really?",
            facts.ASKED,
            [f"optodes.distance={1000 * usual * scales[0]:.0f} mm"],
        )
    return scales[0]


def _concentration_gain(spread: float, name: str, stated: Callable[[str], str]) -> float:
    fitting = [unit for unit, gain in _MICROMOLAR.items() if 0.01 <= spread * gain <= 100]
    for unit in ("M", stated("haemoglobin.unit").replace("u", "µ")):
        if unit in fitting:
            return _MICROMOLAR[unit]
    if not fitting:
        raise InputError("Its haemoglobin is not plausible in any unit.")
    question = (
        f"The haemoglobin of {name} varies by {number(spread)}, too much for mol/l. In which unit is it?"
    )
    raise Ambiguous(question, facts.ASKED, [f"haemoglobin.unit={each}" for each in fitting])
