"""Relations across brain regions, which are not independent because neighbours are alike."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from nissl.designs.relations.correlations import TestedCorrelation, jackknifed_over, pearson
from nissl.designs.result import Test, step
from nissl.phrases import listed
from nissl.selection.columns import coordinate_columns
from nissl.stats.intervals import correlation_interval
from nissl.study.design import Design, Places
from nissl.study.hints import Hint, hint_of
from nissl.study.units import partitions
from nissl.study.units.evidence import MANY
from nissl.tables.matching import words
from nissl.tables.table import Table

_REGION = r"(\w+ )*(regions?|parcels?|acronym|structure|area)( (name|label|id|acronym))?"
_DIVISION = r"\b(parent|major|lobe|division|network|system)\b"
_ANATOMY = (
    r"cortex|\b(ctx|lh|rh)\b|gyrus|nucle(us|i)|thalam|hippocamp|frontal|temporal|parietal|occipital|cerebell"
)
_FEWEST, _MOST_PLACED, _CLASSES = 8, 1500, 13
UNPLACED = (
    "neighbouring regions are alike, and a test that allows for that needs their coordinates (x, y and z) or a "
    "column of their lobes or networks. If the regions are independent, say “the unit is rows”"
)
BY_DIVISION = step(
    "As neighbouring regions are alike, the jackknife's units were the larger divisions that hold them."
)
_DUTILLEUL = step(
    "As neighbouring regions are alike, the correlation had Dutilleul's modified t test. Its effective number of "
    f"regions came from both maps' Moran correlograms, in up to {_CLASSES} classes of distance with equally many "
    "pairs, and set the width of Fisher's z interval too."
)


def with_places(design: Design, table: Table, outcomes: Sequence[str]) -> Design:
    """Return the design with its `places`, if each of its units is a region."""
    units = partitions.codes_of(design.units)
    if design.time or partitions.count(units) < _FEWEST or hint_of(design.unit) <= Hint.SESSION:
        return design
    used = {*outcomes, *(each.name for each in design.factors)}
    frame = table.frame.loc[design.frame.index]
    labels = [frame[name] for name in frame if name not in used and _is_anatomical(frame[name])]
    labels = [each for each in labels if partitions.determines(units, partitions.codes_of(each))]
    # Both hemispheres may share a name.
    shares = [design.units.groupby(each).nunique() for each in labels]
    if not any(each.max() <= 2 and each.value_counts(normalize=True).max() > 0.8 for each in shares):
        return design
    coordinates = frame[coordinate_columns(table)].astype(float)
    larger = [each for each in labels if MANY <= each.nunique() <= partitions.count(units) / 3]
    if coordinates.nunique().max() > 2 and coordinates.notna().all(axis=1).mean() >= 0.9:
        places = Places(coordinates.fillna(coordinates.mean()))
        note = f"Neighbouring regions are alike, which the test allows for by {listed(coordinates.columns)}."
    elif larger:
        divisions = min(larger, key=lambda each: each.nunique())
        places = Places(divisions=divisions.astype(str).fillna(""))
        note = f"Neighbouring regions are alike, so the error comes from leaving out each {divisions.name}."
    else:
        places, note = Places(), f"There is no test, since {UNPLACED}."
    return replace(design, places=places, blocks=[], notes=[*design.notes, note])


def _is_anatomical(labels: pd.Series) -> bool:
    """Return whether a column names parts of the brain, going by its heading or its words."""
    said = words(str(labels.name))
    if labels.dtype.kind in "iufb":
        # Numbers under "surface area" are a measure.
        return bool(re.fullmatch(r"(region|parcel|structure)( id)?", said))
    if re.fullmatch(_REGION, said) or re.search(_DIVISION, said):
        return True
    names = [words(str(each)) for each in labels.dropna().unique()[:_MOST_PLACED]]
    return 3 * sum(bool(re.search(_ANATOMY, each)) for each in names) > len(names)


def divisions_of(design: Design, units: pd.Index) -> pd.Series | None:
    """Return the larger division of each of these units, if the test goes by those."""
    if design.places is None or design.places.divisions is None:
        return None
    return design.places.divisions[design.frame.index].groupby(design.units).first()[units]


def across_places(
    design: Design, units: pd.Index, x: np.ndarray, y: np.ndarray, adjusted: int
) -> TestedCorrelation:
    """Test centred maps of these units, from which `adjusted` covariates were removed."""
    r, n = pearson(x, y), len(x)
    if (divisions := divisions_of(design, units)) is not None:
        return replace(jackknifed_over(x, y, divisions, BY_DIVISION), n=n)
    if design.places is None or design.places.coordinates is None:
        return TestedCorrelation(r, n, note=UNPLACED)
    places = design.places.coordinates.loc[design.frame.index].groupby(design.units).mean().loc[units]
    effective = _effective_count(x, y, places.to_numpy())
    if (df := effective - 2 - adjusted) <= 1:
        return TestedCorrelation(
            r, n, note="the maps are so smooth that they hold too few independent values"
        )
    t = float(r * np.sqrt(df / max(1 - r**2, 1e-12)))
    test = Test(
        "Dutilleul's modified t test", "t", t, (df,), float(2 * stats.t.sf(abs(t), df)), steps=(_DUTILLEUL,)
    )
    slope = float(x @ y / (x @ x))
    half = float(stats.t.ppf(0.975, df) * np.sqrt((1 - r**2) / df * (y @ y) / (x @ x)))
    note = f"The {n:,} regions count as {effective:,.0f} independent ones."
    interval = correlation_interval(r, float(np.sqrt(1 / (df - 1))))
    return TestedCorrelation(r, n, interval, test, (slope - half, slope + half), note)


def _effective_count(x: np.ndarray, y: np.ndarray, places: np.ndarray) -> float:
    """Return Dutilleul's effective sample size. Of very many places a spaced sample is used, which gives fewer."""
    kept = np.lexsort(places.T)[:: -(-len(x) // _MOST_PLACED)]
    distances = pdist(places[kept])
    edges = np.quantile(distances, np.linspace(0, 1, min(_CLASSES, len(kept) // 2) + 1)[1:-1])
    classes, pairs = np.searchsorted(edges, distances), np.triu_indices(len(kept), 1)
    centred = []
    for values in (x[kept], y[kept]):
        z = (values - values.mean()) / (values.std() or 1)
        moran = np.bincount(classes, z[pairs[0]] * z[pairs[1]]) / np.maximum(np.bincount(classes), 1)
        alike = squareform(moran[classes]) + np.eye(len(kept))
        alike -= alike.mean(axis=0)
        centred.append(alike - alike.mean(axis=1, keepdims=True))
    first, second = centred
    return float(min(1 + np.trace(first) * np.trace(second) / max(np.vdot(first, second), 1e-12), len(kept)))
