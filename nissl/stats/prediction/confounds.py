"""What, other than the signal, tells the groups apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from nissl import output
from nissl.findings import ALPHA
from nissl.stats.design_matrix import as_codes
from nissl.stats.prediction.decoding import MIN_PER_CLASS, Decoding, decode
from nissl.stats.resampling.nulls import shuffled_null

GIVES_AWAY = 0.95
_WORTH_A_CLASSIFIER = 0.3


@dataclass(frozen=True)
class Confound:
    """A column that differs between groups, and the balanced accuracy that it gives alone."""

    name: str
    accuracy: float

    @property
    def gives_away(self) -> bool:
        return self.accuracy >= GIVES_AWAY


@dataclass(frozen=True)
class Screen:
    """Confounds, worst first. `baseline` uses all the metadata but what gives the label away."""

    confounds: list[Confound]
    baseline: Decoding | None


def screen_confounds(metadata: pd.DataFrame, labels: ArrayLike) -> Screen:
    """Try each column, and whether it is missing, against the labels. One row per unit."""
    codes = as_codes(labels)
    if np.bincount(codes).min() < MIN_PER_CLASS:
        return Screen([], None)
    output.method(
        "statistics",
        "Each column of the metadata, and whether it was missing, was screened as a confound by a Kruskal–Wallis or "
        f"χ² test against the groups (p < {ALPHA}, uncorrected), and then scored alone by a ridge classifier.",
        software=["scipy"],
    )
    with output.muted():
        return _screened(metadata, codes)


def _screened(metadata: pd.DataFrame, codes: np.ndarray) -> Screen:
    untested = shuffled_null(len(codes), 0)
    confounds, fair = [], []
    for name, values in _candidates(metadata).items():
        numeric = pd.api.types.is_float_dtype(values)
        features = values.to_numpy()[:, None] if numeric else pd.get_dummies(values).to_numpy(float)
        p = _association(values, codes, numeric)
        if numeric and ALPHA <= p < _WORTH_A_CLASSIFIER:
            # Values such as recording lengths pile up at a limit, and ranks can miss what a classifier uses.
            p = decode(features, codes, null=shuffled_null(len(codes), 200)).p or p
        if p < ALPHA:
            accuracy = decode(features, codes, null=untested).balanced_accuracy
            perfect = numeric and values.notna().mean() >= GIVES_AWAY and separates(values, codes)
            confounds.append(Confound(name, 1.0 if perfect else accuracy))
            if confounds[-1].gives_away:
                continue
        fair.append(features)
    # The null is there to give the baseline as honest an interval as the headline's.
    baseline = decode(np.hstack(fair), codes, null=shuffled_null(len(codes), 100)) if fair else None
    return Screen(sorted(confounds, key=lambda each: -each.accuracy), baseline)


def _candidates(metadata: pd.DataFrame) -> dict[str, pd.Series]:
    found = {}
    for name, values in metadata.reset_index(drop=True).items():
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        # One "90+" among ages must not hide the column.
        if numbers.count() >= 0.8 * values.count():
            values = numbers.where(np.isfinite(numbers))
            found[name] = values
        else:
            text = values.astype("str").str.casefold()
            # An id such as "PD1001" says nothing whole, but its letters may.
            text = text if text.nunique() <= len(text) / 2 else text.str.replace(r"[\d\W_]+", "", regex=True)
            if text.nunique() <= len(text) / 2:
                found[name] = text
        found[f"whether {name} is missing"] = values.isna().astype("str")
    return {name: values for name, values in found.items() if values.nunique() > 1}


def _association(values: pd.Series, codes: np.ndarray, numeric: bool) -> float:
    given = values.notna().to_numpy()
    if len(set(codes[given])) < 2:
        return 1.0
    if numeric:
        return float(stats.kruskal(*(each for _, each in values[given].groupby(codes[given]))).pvalue)
    return float(stats.chi2_contingency(pd.crosstab(values[given], codes[given]), correction=False).pvalue)


def separates(values: pd.Series, codes: np.ndarray) -> bool:
    """Whether thresholds sort every unit rightly, which a linear classifier can miss on skewed scores."""
    ranges = values.groupby(codes).agg(["min", "max"]).sort_values("min").to_numpy()
    return bool((ranges[1:, 0] > ranges[:-1, 1]).all())
