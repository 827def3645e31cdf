"""Genes against a measure of the same cells or regions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import RidgeCV

from nissl import output
from nissl.errors import InputError
from nissl.molecules.cells import Cells
from nissl.phrases import counted, listed
from nissl.stats.correction import adjusted
from nissl.stats.design_matrix import as_codes
from nissl.stats.resampling.folds import fold_numbers
from nissl.stats.resampling.nulls import generator, seed_of

MIN_ANIMALS = 5
_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Prediction:
    """Held-out values, less what the covariates predict. The interval of `r2` is a bootstrap over animals."""

    observed: np.ndarray
    predicted: np.ndarray
    r2: float
    interval: tuple[float, float]


def nuisance(cells: Cells, covariates: list[str], types: str = "") -> np.ndarray:
    """Return what is taken out of both gene and measure. Deeper cells show more genes, so depth always is."""
    columns = [np.ones((len(cells.rows), 1))]
    if cells.are_counts:
        columns.append(stats.rankdata(cells.depth)[:, None] / len(cells.rows))
    for name in filter(None, [*covariates, types]):
        values = cells.kept.rows[cells.table.column(name)]
        if name != types and values.dtype.kind in "iuf":
            columns.append(stats.rankdata(values)[:, None] / len(values))
        else:
            columns.append(pd.get_dummies(cells.labels(name), drop_first=True).to_numpy(float))
    design = np.hstack(columns)
    if design.shape[1] > len(design) / 3:
        raise InputError(
            f"{len(design)} {cells.kept.unit}s are too few to adjust for so many groups or covariates."
        )
    names = [*(["the rank of total counts"] if cells.are_counts else []), *covariates]
    if types:
        output.method(
            "measure", f"Within types, indicators of {types} were also regressed out of both ranks."
        )
    elif names:
        output.method(
            "measure",
            f"Both ranks were first regressed on {listed(names, most=20)}, with numbers as ranks and "
            "categories as indicators.",
        )
    return design


def correlations(
    cells: Cells, genes: np.ndarray, measure: np.ndarray, design: np.ndarray, animals: np.ndarray | None
) -> pd.DataFrame:
    """Return each gene's partial Spearman `r`, indexed by its column; with `animals`, also `low`, `high`, `p` and `q`.

    Each animal's cells give one sum of products, and the test is of those sums, so cells of an animal may
    depend on each other in any way.
    """
    inverse = np.linalg.pinv(design)

    def standard(values: np.ndarray) -> np.ndarray:
        ranks = stats.rankdata(values, axis=0)
        rest = ranks - design @ (inverse @ ranks)
        size = np.linalg.norm(rest, axis=0)
        return np.asarray(rest / np.where(size > 1e-6, size, np.inf))

    y, parts = standard(measure[:, None]), []
    if not y.any():
        raise InputError("The measure does not vary once the covariates or cell types are allowed for.")
    columns = cells.logged.tocsc()
    for some in np.array_split(genes, min(len(genes), 1 + len(genes) * len(y) // _VALUES_AT_ONCE)):
        x = standard(columns[:, some].toarray())
        part = pd.DataFrame({"r": (x * y).sum(axis=0)}, some)
        parts.append(part if animals is None else part.assign(**_over_animals(x, y, as_codes(animals))))
    found = pd.concat(parts)
    if animals is not None:
        output.method(
            "statistics",
            "Each r had a two-sided t test and an interval whose errors came from its sums of products "
            f"within each of {len(set(animals)):,} independent units. The degrees of freedom were Kish's "
            "effective number of those units, minus 2. The false discovery rate was held at 5% over "
            f"{counted(len(genes), 'gene')}.",
            cites=["benjamini1995"],
        )
    return found if animals is None else found.assign(q=adjusted(found["p"].tolist(), "fdr"))


def _over_animals(x: np.ndarray, y: np.ndarray, animals: np.ndarray) -> dict[str, np.ndarray]:
    r, count = (x * y).sum(axis=0), animals.max() + 1
    sizes = np.bincount(animals)
    # An animal with most of the cells leaves fewer independent sums than there are animals.
    dof = max(sizes.sum() ** 2 / (sizes**2).sum() - 2, 1)

    def error(terms: np.ndarray) -> np.ndarray:
        sums = pd.DataFrame(terms).groupby(animals).sum().to_numpy()
        return np.asarray(np.maximum(sums.std(axis=0, ddof=1) * count / np.sqrt(count - 1), 1e-12))

    half = stats.t.ppf(0.975, dof) * error(x * y - r * (x**2 + y**2) / 2)
    p = 2 * stats.t.sf(np.abs(r) / error(x * y), dof)
    return {"low": np.maximum(r - half, -1), "high": np.minimum(r + half, 1), "p": p}


def predict(
    features: np.ndarray, measure: np.ndarray, design: np.ndarray, animals: np.ndarray, folds: int
) -> Prediction:
    """Predict the measure's residuals by ridge regression, with whole animals held out of all fitting."""
    random, codes = generator(63), as_codes(animals)
    count = codes.max() + 1
    fold = fold_numbers(random.permutation(count), folds)[codes]
    both = np.column_stack([measure, features])
    observed, predicted = np.zeros((2, len(measure)))
    for test in (fold == each for each in np.unique(fold)):
        rest = both - design @ np.linalg.lstsq(design[~test], both[~test], rcond=None)[0]
        penalties = np.logspace(-2, 4, 13) * max(rest[~test, 1:].var(axis=0).sum(), 1e-9)
        model = RidgeCV(penalties).fit(rest[~test, 1:], rest[~test, 0])
        observed[test], predicted[test] = rest[test, 0], model.predict(rest[test, 1:])
    missed, total = np.bincount(codes, (observed - predicted) ** 2), np.bincount(codes, observed**2)
    draws = (random.integers(count, size=count) for _ in range(1000))
    low, high = np.percentile([1 - missed[each].sum() / total[each].sum() for each in draws], [2.5, 97.5])
    output.method(
        "statistics",
        f"The measure was predicted from the {features.shape[1]:,} most variable genes by ridge regression, "
        f"after the same terms were regressed out of both. Whole units were held out in {folds} random folds "
        f"(seed {seed_of()}), and the penalty was chosen by leave-one-out error in the training rows, among "
        "13 values from 0.01 to 10,000 times the genes' total variance. R² had a percentile interval from "
        "1,000 bootstrap samples of the units.",
        software=["scikit-learn"],
    )
    return Prediction(observed, predicted, 1 - missed.sum() / total.sum(), (low, high))
