"""From the light of a fibre and of its control to ΔF/F."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import ndimage, optimize

from nissl import output
from nissl.arrays import Floats
from nissl.data.remembering import remembered
from nissl.errors import InputError

Fit = Literal["robust", "linear", "none"]
_SMOOTHING, _SLOWEST, _BINS, _ROUNDS, _FASTEST_DECAY = 0.15, 4, 600, 8, 20
_RUNNING = 60


@dataclass(frozen=True)
class Corrected:
    """`dff` is in per cent if the light `is_raw`, and otherwise in its own unit. `removed` is the control's part."""

    dff: Floats
    removed: Floats
    rest: Floats
    """What the signal was divided by, or what was taken from it."""
    is_raw: bool
    has_steps: bool


@remembered
def corrected(
    signal: Floats, control: Floats | None, rate: float, fit: Fit = "robust", nearest: Floats | None = None
) -> Corrected:
    """Return an evenly sampled signal without its bleaching, and without what it shares with its control.

    If the control was interpolated, which smooths its noise, `nearest` has its nearest samples as recorded.
    """
    is_raw, control = _is_raw(signal), None if fit == "none" else control
    lights = [signal] if control is None else [signal, control]
    if control is not None and is_raw and np.percentile(control, 1) <= 0:
        raise InputError(
            "The control does not rest above zero as the signal does. Ask for it without the control."
        )
    rests = [bleaching(each, rate) for each in lights] if is_raw else [np.zeros(len(signal))] * 2
    has_steps = is_raw and _has_steps(lights[-1] / rests[-1], rate)
    if has_steps and control is not None:
        # Without a control, a lasting change may be what was measured, as after a drug.
        rests = [ndimage.median_filter(each, round(_RUNNING * rate) + 1) for each in lights]
    changes = [100 * (each / rest - 1) if is_raw else each for each, rest in zip(lights, rests, strict=False)]
    if control is None:
        return Corrected(changes[0], np.zeros(len(signal)), rests[0], is_raw, has_steps)
    if fit == "linear":
        rest = np.polyval(np.polyfit(control, signal, 1), control).astype(float)
        if is_raw and rest.min() <= 0:
            raise InputError("The fitted control reaches zero, so ΔF/F is undefined. Use the robust fit.")
        dff = 100 * (signal / rest - 1) if is_raw else signal - rest
        return Corrected(dff, changes[0] - dff, rest, is_raw, has_steps)
    unmixed = changes[1] if nearest is None else 100 * (nearest / rests[1] - 1) if is_raw else nearest
    removed = _slope(changes[1], changes[0], unmixed, rate) * changes[1]
    return Corrected(changes[0] - removed, removed, rests[0], is_raw, has_steps)


def record_method(result: Corrected, fit: Fit, has_control: bool) -> None:
    say = partial(output.method, "preprocessing")
    if has_control and fit == "linear":
        how = "ΔF/F was the signal over that fit, minus 1" if result.is_raw else "that fit was subtracted"
        say(f"The control was fitted to the signal by least squares, and {how}.", cites=["lerner2015"])
        return
    if not result.is_raw:
        say("A signal that did not rest above zero was taken as normalised already.")
    elif result.has_steps and has_control:
        say(
            f"Where the light changed in steps, ΔF/F was each channel over its running median of {_RUNNING} s, minus 1."
        )
    else:
        say(
            "Bleaching was fitted to each channel as a constant plus decaying exponentials with weights above zero, "
            "by reweighted least squares. ΔF/F was the channel over that curve, minus 1.",
            cites=["simpson2024"],
            software=["scipy"],
        )
    if has_control:
        say(
            "The control, treated alike, was scaled and subtracted. The scale was the slope of a robust regression "
            f"(Tukey's bisquare), not below zero, between both after Gaussian smoothing (SD {_SMOOTHING:g} s) and "
            f"removal of a running mean of {_SLOWEST} s, corrected for attenuation by the control's white noise."
        )


def _is_raw(light: Floats) -> bool:
    """Tell light from ΔF/F, which rests near zero, or above its own minimum by only a few times its noise."""
    low, high = np.percentile(light, [1, 99])
    return bool(low > 0.1 * high and low > 8 * np.median(np.abs(np.diff(light))))


def _has_steps(ratio: Floats, rate: float) -> bool:
    """Tell whether the light stays far from its bleaching curve for some time."""
    return bool(
        np.mean(np.abs(ndimage.median_filter(ratio, round(_RUNNING / 2 * rate) + 1) - 1) > 0.15) > 0.02
    )


def bleaching(light: Floats, rate: float) -> Floats:
    """Return the falling sum of exponentials that follows the light's median. It cannot follow a response."""
    times, size = np.arange(len(light)) / rate, max(len(light) // _BINS, 1)
    decays = np.r_[np.geomspace(_FASTEST_DECAY, max(5 * times[-1], 100), 10), np.inf]
    at, level = (
        np.median(each[: len(each) // size * size].reshape(-1, size), axis=1) for each in (times, light)
    )
    basis, weights = np.exp(-at[:, None] / decays), np.ones(len(at))
    for _ in range(_ROUNDS):
        amounts = (
            optimize.nnls(basis * weights[:, None], level * weights / level.mean(), maxiter=1000)[0]
            * level.mean()
        )
        errors = np.abs(level - basis @ amounts)
        weights = 1 / np.sqrt(np.maximum(errors / (2 * np.median(errors) + 1e-12), 1))
    return np.asarray(
        sum(amount * np.exp(-times / decay) for amount, decay in zip(amounts, decays, strict=True))
    )


def _band(values: Floats, rate: float) -> Floats:
    """Keep the speeds of movement. Slow drift, of which a recording has few cycles, would steer the slope."""
    smooth = ndimage.gaussian_filter1d(values, max(_SMOOTHING * rate, 1.5))
    return np.asarray(smooth - ndimage.uniform_filter1d(smooth, max(round(_SLOWEST * rate), 9) | 1))


def _slope(control: Floats, signal: Floats, unmixed: Floats, rate: float) -> float:
    """Return how far the signal moves with the control, with little weight on the stretches of transients.

    The control's own noise would shrink the slope, and leave a part of every jolt in the signal. Flipping the sign of
    every other sample leaves only that noise in the band, so its share can be taken out.
    """
    x, y, noise = (
        _band(each, rate) for each in (control, signal, unmixed * np.resize([1, -1], len(unmixed)))
    )
    weights, slope = np.ones(len(x)), 0.0
    for _ in range(_ROUNDS):
        power = float(weights @ x**2)
        slope = float(weights @ (x * y)) / max(power - float(weights @ noise**2), power / 2, 1e-30)
        errors = ndimage.uniform_filter1d((y - slope * x) ** 2, max(round(_SLOWEST * rate), 9))
        weights = np.maximum(1 - errors / (16 * np.median(errors) + 1e-30), 0) ** 2
    # An isosbestic channel may dip as the sensor brightens. Subtracting that would remove the signal.
    return max(slope, 0)
