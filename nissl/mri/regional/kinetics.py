"""Binding from a region's PET curve and a reference region's. Times are in minutes."""

import numpy as np
from scipy.signal import lfilter

from nissl.arrays import Floats
from nissl.data.acquired.readers.regional.curves import Curves
from nissl.data.remembering import remembered
from nissl.errors import InputError

_STEP = 1 / 60
_RATES = np.geomspace(0.003, 1.5, 300)
_FEWEST_LATE_FRAMES = 3


def suvr(curves: Curves, activity: Floats, reference: Floats, start: float, stop: float) -> Floats:
    """Return each region's mean activity in a window over the reference's. `activity` is frames by regions."""
    begins, ends = curves.middles - curves.lengths / 2, curves.middles + curves.lengths / 2
    weights = np.clip(np.minimum(ends, stop) - np.maximum(begins, start), 0, None)
    if weights.sum() < 0.9 * (stop - start):
        raise InputError(f"The frames end at {ends[-1]:.0f} min, and do not cover {start:g} to {stop:g} min.")
    return np.asarray(weights @ activity / (weights @ reference))


def logan(curves: Curves, activity: Floats, reference: Floats, start: float) -> Floats:
    """Return BPnd, the slope of Logan's reference plot from `start` on, less one. The term in k2' is left out."""
    late = curves.middles >= start
    if late.sum() < _FEWEST_LATE_FRAMES:
        raise InputError(f"Logan's plot needs {_FEWEST_LATE_FRAMES} frames after {start:g} min.")
    times = np.r_[0, curves.middles]
    both = np.vstack([np.zeros(activity.shape[1] + 1), np.c_[reference, activity]])
    areas = np.cumsum((both[1:] + both[:-1]) / 2 * np.diff(times)[:, None], axis=0)[late]
    x, y = areas[:, :1] / activity[late], areas[:, 1:] / activity[late]
    x = x - x.mean(axis=0)
    return np.asarray((x * y).sum(axis=0) / (x * x).sum(axis=0) - 1)


@remembered
def srtm(curves: Curves, activity: Floats, reference: Floats) -> Floats:
    """Return BPnd of the simplified reference tissue model, by basis functions. With no washout it is NaN."""
    fine = np.arange(0, curves.middles[-1] + 2 * _STEP, _STEP)
    smooth, weights = np.interp(fine, np.r_[0, curves.middles], np.r_[0, reference]), np.sqrt(curves.lengths)
    errors, bindings = [], []
    for rate in _RATES:
        decay = np.exp(-rate * _STEP)
        basis = lfilter([_STEP / 2, decay * _STEP / 2], [1, -decay], smooth)
        design = np.c_[reference, np.interp(curves.middles, fine, basis)] * weights[:, None]
        fit = np.linalg.pinv(design) @ (activity * weights[:, None])
        errors.append(((design @ fit - activity * weights[:, None]) ** 2).sum(axis=0))
        bindings.append(fit[0] + fit[1] / rate - 1)
    best = np.argmin(errors, axis=0)
    return np.where(best > 0, np.array(bindings)[best, np.arange(len(best))], np.nan)
