"""The columns of a linear model of a design's factors, their interactions and its covariates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product

import numpy as np
import pandas as pd

from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.study.design import Design, Factor


@dataclass(frozen=True)
class ModelMatrix:
    """Sum-coded columns without an intercept. `terms` gives each term's columns, the highest interaction first."""

    factors: list[Factor]
    values: np.ndarray
    terms: dict[tuple[str, ...], list[int]]
    covariates: list[tuple[str, tuple[str, ...], float]]
    """Of each of the last columns: its covariate, any two levels that it compares, and what it was divided by."""

    def without(self, term: tuple[str, ...]) -> np.ndarray:
        """Return the columns of all other terms."""
        return np.delete(self.values, self.terms[term], axis=1)

    def weights(self, codes: dict[str, np.ndarray]) -> np.ndarray:
        """Return the weights of the coefficients at these codes of some factors, averaged over the others."""
        weights = np.zeros(self.values.shape[1])
        for term, columns in self.terms.items():
            if set(term) <= set(codes):
                weights[columns] = reduce(np.kron, [codes[name] for name in term])
        return weights


def code_of(factor: Factor, level: str) -> np.ndarray:
    """Return a level's code. With two levels, a coefficient is the first minus the second."""
    count = len(factor.levels) - 1
    return np.asarray(np.vstack([np.eye(count), -np.ones(count)])[factor.levels.index(level)] / 2)


def model_matrix(design: Design) -> ModelMatrix:
    """Build the full factorial model. Raise InputError where the units cannot support it."""
    frame, blocks = design.frame, {}
    for factor in design.factors:
        if factor.levels:
            blocks[factor.name] = np.array([code_of(factor, level) for level in frame[factor.name]])
        else:
            blocks[factor.name] = (frame[[factor.name]] - frame[factor.name].mean()).to_numpy(float)
    columns: list[np.ndarray] = []
    terms = {}
    for size in range(len(blocks), 0, -1):
        for term in combinations(blocks, size):
            own = [np.prod(each, axis=0) for each in product(*(blocks[name].T for name in term))]
            terms[term] = list(range(len(columns), len(columns) + len(own)))
            columns += own
    covariates = []
    for name, levels, amounts in _covariates(design):
        if amounts.std() > 0:
            columns.append(((amounts - amounts.mean()) / amounts.std()).to_numpy())
            covariates.append((name, levels, float(amounts.std())))
    values = np.column_stack(columns)
    if np.linalg.matrix_rank(np.c_[np.ones(len(values)), values]) <= values.shape[1]:
        names = [*blocks, *(each.name for each in design.covariates)]
        raise InputError(
            f"The effects of {listed(names)} cannot be told apart: some combinations have no data."
        )
    if len(values) < values.shape[1] + 3:
        raise InputError(f"{counted(len(values), design.row)} are too few for a model with so many terms.")
    return ModelMatrix(design.factors, values, terms, covariates)


def _covariates(design: Design) -> Iterator[tuple[str, tuple[str, ...], pd.Series]]:
    """Yield each amount, and for a category an indicator of each level but its first, with those two levels."""
    for each in design.covariates:
        values = design.frame[each.name]
        if values.dtype.kind in "iufb":
            yield each.name, (), values.astype(float)
            continue
        first, *others = sorted(values.unique())
        for level in others:
            yield each.name, (level, first), (values == level).astype(float)
