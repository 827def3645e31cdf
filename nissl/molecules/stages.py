"""Ages and stages in order, and the course of expression over them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from nissl import output
from nissl.errors import InputError
from nissl.molecules.models import any_effect
from nissl.molecules.pseudobulk import Pseudobulk

_BEFORE_BIRTH = {"e": 1, "ed": 1, "gd": 1, "dpc": 1, "gw": 7, "pcw": 7, "wpc": 7}
_DAYS = {
    r"h|hrs?|hours?|hp[fi]": 1 / 24,
    r"p|pn?d|d|days?|dp[fi]|div": 1,
    r"w|wks?|weeks?|wp[fi]": 7,
    r"m|mos?|months?|mpf": 30.4,
    r"y|yrs?|years?": 365,
}
# The first number is the era: before birth, after it, and then what no age is given for.
_WORDS = {
    r"embryo(nic)?|fo?etal|prenatal": (-1, 0),
    r"newborn|neonat(e|al)|birth": (1, 0),
    r"infant|larval?": (2, 0),
    r"juvenile|child|pupal?": (2, 1),
    r"adolescent": (2, 2),
    r"young( adult)?": (2, 3),
    r"adult|middle.aged?": (2, 4),
    r"old|aged": (2, 5),
}


def in_order(labels: Sequence[str]) -> list[str]:
    """Return the stages from the earliest, or none if their names do not give an order.

    >>> in_order(["adult", "P14", "E18.5", "8 weeks", "P7", "E12"])
    ['E12', 'E18.5', 'P7', 'P14', '8 weeks', 'adult']
    """
    parts = [re.fullmatch(r"([a-z ]*?)[ _]*(-?\d+\.?\d*)[ _-]*([a-z]*)", each.casefold()) for each in labels]
    if all(parts) and len({(each[1], each[3]) for each in parts if each}) == 1:
        return [
            label for _, label in sorted(zip((float(each[2]) for each in parts if each), labels, strict=True))
        ]
    if set(map(str.casefold, labels)) <= set(steps := ["early", "mid", "middle", "late"]):
        return sorted(labels, key=lambda label: steps.index(label.casefold()))
    ages = {label: _age(label.casefold(), part) for label, part in zip(labels, parts, strict=True)}
    if None in ages.values() or len(set(ages.values())) < len(ages):
        return []
    return sorted(labels, key=lambda label: ages[label] or (0, 0))


def _age(label: str, parts: re.Match[str] | None) -> tuple[int, float] | None:
    if not parts:
        return next((age for pattern, age in _WORDS.items() if re.fullmatch(pattern, label)), None)
    unit, amount = parts[1] + parts[3], float(parts[2])
    if unit in _BEFORE_BIRTH:
        return 0, amount * _BEFORE_BIRTH[unit]
    return next(((1, amount * days) for pattern, days in _DAYS.items() if re.fullmatch(pattern, unit)), None)


def curve_basis(bulk: Pseudobulk) -> np.ndarray:
    """Return a polynomial in the rank of each sample's stage. Up to six stages it fits each one's mean."""
    stages = len(set(bulk.condition))
    if stages < 2:
        raise InputError(f"This needs two or more stages, and the {bulk.who} kept have one.")
    ranks = stats.rankdata(bulk.condition)
    degree = stages - 1 if stages <= 6 and len(ranks) >= stages + 2 else min(3, stages - 1)
    return np.polynomial.legendre.legvander(2 * (ranks - ranks.min()) / np.ptp(ranks) - 1, degree)[:, 1:]


def courses(bulk: Pseudobulk) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each gene's test, and its fitted course about its own mean, with a column for each stage."""
    basis = curve_basis(bulk)
    output.method(
        "measure", f"The stage entered as a polynomial of degree {basis.shape[1]} in the samples' ranks."
    )
    tests, slopes = any_effect(bulk, basis)
    stages, first = np.unique(bulk.condition, return_index=True)
    fitted = basis[first] @ slopes
    return tests, pd.DataFrame((fitted - fitted.mean(axis=0)).T, tests.index, stages)


def shape_of(course: np.ndarray) -> str:
    """
    >>> shape_of(np.array([0, 2, 3])), shape_of(np.array([0, 3, 1]))
    ('rises', 'peaks')
    """
    ends = course[[0, -1]]
    above, below = course.max() - ends.max(), ends.min() - course.min()
    if max(above, below) > np.ptp(course) / 3:
        return "peaks" if above > below else "dips"
    return "rises" if ends[1] > ends[0] else "falls"
