"""The total distribution volume, VT, from a region's PET curve and arterial plasma. Times are in minutes."""

import re
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import nnls
from scipy.signal import lfilter

from nissl.arrays import Floats
from nissl.data.acquired.readers.regional.curves import Curves
from nissl.data.acquired.readers.regional.names import bare
from nissl.data.remembering import remembered
from nissl.errors import InputError

_STEP = 1 / 60
_RATES = np.geomspace(0.002, 3, 240)
_COARSE, _FEWEST_LATE_FRAMES, _LEAST_SAMPLED = 8, 3, 0.75
_FRACTION = re.compile(r"(parent|metabolite).*frac")
_PARENT = re.compile(r"metab.*corr|parent|^aif")
_PLASMA = re.compile(r"plasma|^cpl?")
_WHOLE = re.compile(r"blood|^cbl?|^wb")


@dataclass(frozen=True)
class Input:
    """The unchanged tracer in plasma, and whole blood, for each second. `source` says which columns they are."""

    times: Floats
    plasma: Floats
    blood: Floats
    source: str


def input_of(curves: Curves) -> Input:
    """Return a scan's input. Plasma that is not corrected for metabolites is refused, as it would lower VT."""
    if not (samples := curves.blood):
        raise InputError(
            "VT needs arterial plasma, and I find none for this scan. Put it beside the curves, as in s1_blood.csv "
            "beside s1_tacs.csv. Or ask for BPnd or SUVR, which need only a reference region."
        )
    if samples.times[-1] < _LEAST_SAMPLED * curves.middles[-1]:
        raise InputError(f"Its blood was sampled only until {samples.times[-1]:.0f} min.")
    times = np.arange(0, curves.middles[-1] + 2 * _STEP, _STEP)
    names = [str(name) for name in samples.table if samples.table[name].count() > 2]

    def named(form: re.Pattern[str]) -> str:
        return next((name for name in names if form.search(bare(name))), "")

    def curve(name: str) -> Floats:
        known = samples.table[name].notna().to_numpy()
        return np.asarray(np.interp(times, samples.times[known], samples.table[name].to_numpy(float)[known]))

    fraction = next((name for name in names if _FRACTION.search(bare(name)) and "parent" in bare(name)), "")
    names = [name for name in names if not re.search("frac|ratio", bare(name))]
    if parent := named(_PARENT):
        plasma, source = curve(parent), parent
    elif fraction and (total := named(_PLASMA)):
        share = curve(fraction)
        plasma, source = curve(total) * share / (100 if share.max() > 2 else 1), f"{total} times {fraction}"
    else:
        raise InputError(
            "No column of its blood says that it is plasma corrected for metabolites. "
            "Call that column parent_plasma, or add a column parent_fraction."
        )
    names = [name for name in names if name != parent]
    whole = named(_WHOLE)
    return Input(times, plasma, curve(whole) if whole else plasma, source)


def logan(curves: Curves, activity: Floats, start: float) -> Floats:
    """Return the slope of Logan's plot from `start` on. The blood in the tissue is not subtracted."""
    given, late = input_of(curves), curves.middles >= start
    if late.sum() < _FEWEST_LATE_FRAMES:
        raise InputError(f"Logan's plot needs {_FEWEST_LATE_FRAMES} frames after {start:g} min.")
    supplied = np.interp(
        curves.middles, given.times, cumulative_trapezoid(given.plasma, given.times, initial=0)
    )
    from_zero = np.vstack([np.zeros(activity.shape[1]), activity])
    areas = cumulative_trapezoid(from_zero, np.r_[0, curves.middles], axis=0)
    x, y = supplied[late, None] / activity[late], areas[late] / activity[late]
    x = x - x.mean(axis=0)
    return np.asarray((x * y).sum(axis=0) / (x * x).sum(axis=0))


@remembered
def compartments(curves: Curves, activity: Floats, tissues: int) -> Floats:
    """Return VT of the model with one or two tissues and a fitted share of blood. With no washout it is NaN.

    The tissue's response is a sum of as many exponentials, so only their rates need a search.
    """
    given, weights = input_of(curves), np.sqrt(curves.lengths)
    decays = np.exp(-_RATES * _STEP)
    responses = [lfilter([_STEP / 2, each * _STEP / 2], [1, -each], given.plasma) for each in decays]
    *bases, blood = (
        np.interp(curves.middles, given.times, each) * weights for each in (*responses, given.blood)
    )

    def volume(curve: Floats) -> float:
        def fit(rates: tuple[int, ...]) -> tuple[Floats, float]:
            sizes, error = nnls(np.column_stack([*(bases[at] for at in rates), blood]), curve * weights)
            return sizes, float(error)

        every = range(len(_RATES))
        best = min(combinations(every[::_COARSE], tissues), key=lambda each: fit(each)[1])
        near = product(*(every[max(at - _COARSE, 0) : at + _COARSE + 1] for at in best))
        best = min(near, key=lambda each: fit(each)[1])
        *sizes, share = fit(best)[0]
        if share >= 0.5 or any(at == 0 and size > 0 for at, size in zip(best, sizes, strict=True)):
            return np.nan
        return float(np.sum(sizes / _RATES[list(best)]) / (1 - share))

    return np.array([volume(each) for each in activity.T])
