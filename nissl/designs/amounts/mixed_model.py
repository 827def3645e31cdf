"""A linear mixed model by REML, with Satterthwaite's degrees of freedom as in R's lmerTest.

statsmodels has neither those nor a fast fit of crossed groupings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import linalg, sparse, stats
from scipy.sparse.linalg import splu

from nissl.arrays import Floats
from nissl.designs.amounts.anova import sphericity
from nissl.designs.amounts.hypotheses import (
    Tested,
    Weights,
    cell_matrix,
    cell_weights,
    f_test,
    is_estimable,
    t_test,
    with_covariates,
)
from nissl.designs.amounts.means import UNIT, covariates_of
from nissl.designs.amounts.unequal_spreads import CHOSEN, NOTE, has_unequal_spreads, welch_test
from nissl.designs.result import step
from nissl.findings import MethodStep
from nissl.phrases import listed
from nissl.stats.fitting.convergence import minimise
from nissl.study.design import Factor

_METHOD = "mixed model with Satterthwaite's degrees of freedom"
_STEP = 1e-3
_SATTERTHWAITE = step(
    "Its effects were tested by type III Wald tests, with Satterthwaite's degrees of freedom.",
    "satterthwaite1946",
)
_SANDWICH = step("The mixed model's errors were sandwich estimates from each unit's scores, group by group.")
_WEIGHTED = step(
    "Each group was weighted by the inverse of its residual variance within the blocks, and the degrees of freedom "
    "were at most those of the smallest group."
)
_NOT_SPHERICAL = step(
    "Where John's test rejected sphericity among the units with every cell (p < 0.1), both degrees of freedom of a "
    "within effect were multiplied by those units' Greenhouse–Geisser ε.",
    "greenhouse1959",
)


def random_effects(
    factors: Sequence[Factor], means: pd.DataFrame, groupings: Mapping[str, str]
) -> list[tuple[str, sparse.csc_array]]:
    """Return, with their names, an intercept for each grouping and a deviation from each effect replicated in it."""
    blocks, rows, seen = [], np.arange(len(means)), set()
    for grouping, noun in groupings.items():
        inside = [each for each in factors if means.groupby(grouping)[each.name].nunique().max() > 1]
        for term in (each for size in range(len(inside) + 1) for each in combinations(inside, size)):
            keys = [grouping, *(each.name for each in term if each.levels)]
            ids = means.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
            slopes = [each for each in term if not each.levels]
            identity = (ids.tobytes(), *(each.name for each in slopes))
            if ids.max() + 1 < len(means) and identity not in seen:
                seen.add(identity)
                cells = " × ".join([noun, *(each.variable.shown for each in term if each.levels)])
                kind = (
                    f"a slope of {listed(each.variable.shown for each in slopes)}"
                    if slopes
                    else "an intercept"
                )
                block = sparse.csc_array((cell_matrix(slopes, means)[:, -1], (rows, ids)))
                blocks.append((f"{kind} for each {cells}", block))
    return blocks


class MixedModel:
    """A mean for each cell and a slope for each covariate, with independent `random_effects`.

    `groupings` maps the columns of the ids to their nouns, the units' first. `blocks` does so for groups of units.
    """

    def __init__(
        self,
        factors: Sequence[Factor],
        means: pd.DataFrame,
        outcome: str,
        groupings: Mapping[str, str],
        blocks: Mapping[str, str],
    ) -> None:
        self.factors, self.notes = factors, list[str]()
        self.adjusted = covariates_of(means)
        covariates = self.adjusted.to_numpy()
        matrix = np.c_[cell_matrix(factors, means), covariates]
        self.covariates = covariates.shape[1]
        # Empty cells have no coefficient, so the fit is on a basis of those that can be estimated.
        self.basis = linalg.orth(matrix.T @ matrix, 1e-12)
        fixed, values = matrix @ self.basis, means[outcome].to_numpy(float)
        self.degrees = len(means) - fixed.shape[1]
        self.coefficients = np.linalg.lstsq(fixed, values)[0]
        residuals = values - fixed @ self.coefficients
        self.scale = float(residuals.std())
        self.is_fitted = self.degrees >= 2 and self.scale > 1e-11 * np.abs(values).max()
        if not self.is_fitted:
            return
        groupings = {**blocks, **groupings}
        named = random_effects(factors, means, groupings)
        effects = [each for _, each in named]
        self.step = step(
            "A linear mixed model was fitted by REML, with fixed effects of the factors"
            f"{', their interactions and the covariates' if self.covariates else ' and their interactions'}, and "
            f"uncorrelated random effects: {listed((name for name, _ in named), most=len(named))}."
        )
        random, known = sparse.hstack(effects, format="csc"), np.c_[fixed, residuals / self.scale]
        self.most_degrees, self.weighting = float(self.degrees), list[MethodStep]()
        if blocks and (weights := self._weights(means, fixed, residuals, list(blocks)[-1])) is not None:
            random, known = (sparse.diags_array(weights) @ random).tocsc(), known * weights[:, None]
        self.sizes = [each.shape[1] for each in effects]
        self.products = (random.T @ random).tocsc(), random.T @ known, known.T @ known
        self.complete = self._complete_units(means.assign(**{outcome: residuals}), outcome)
        self._fit()
        self.influence: Floats | None = None
        if all(means.groupby(each)[UNIT].nunique().max() == 1 for each in groupings):
            self._allow_for_spreads(means, fixed, random, values - fixed @ self.coefficients)

    def _weights(self, means: pd.DataFrame, fixed: Floats, residuals: Floats, block: str) -> Floats | None:
        """Return the inverse spread of each row's group inside the blocks, or None if the groups' are alike."""
        groups = (
            cell_matrix([each for each in self.factors if each.levels and not each.is_within], means).T > 0
        )
        groups, rows = groups[groups.any(axis=1)], pd.DataFrame(np.c_[fixed, residuals])
        by_block = rows.groupby(means[block].to_numpy())
        centred, sizes = (
            (rows - by_block.transform("mean")).to_numpy(),
            by_block[0].transform("size").to_numpy(),
        )
        left = centred[:, -1] - centred[:, :-1] @ np.linalg.lstsq(centred[:, :-1], centred[:, -1], 1e-9)[0]
        is_shared = sizes > 1
        left, shared = left[is_shared] / np.sqrt(1 - 1 / sizes[is_shared]), groups[:, is_shared]
        if not has_unequal_spreads(shared, left):
            return None
        spreads = np.array([left[each].std(ddof=1) for each in shared]) @ groups
        if spreads.min() <= 1e-6 * spreads.max():
            return None
        self.most_degrees = min(self.most_degrees, min(means[UNIT][each].nunique() for each in groups) - 1)
        self.weighting = [CHOSEN, _WEIGHTED]
        return np.asarray(np.sqrt(np.mean(spreads**2)) / spreads)

    def _complete_units(self, residuals: pd.DataFrame, outcome: str) -> Floats:
        """Return the residuals, units by within cells, of the units that lack no cell."""
        within = [each for each in self.factors if each.is_within]
        if not within or not all(each.levels for each in within):
            return np.empty((0, 0))
        cells = cell_matrix(within, residuals)
        table = residuals[outcome].groupby([residuals[UNIT], cells.argmax(axis=1)]).mean().unstack()
        return np.asarray(table.reindex(columns=range(cells.shape[1])).dropna(), dtype=float)

    def _solve(self, ratios: Floats) -> tuple[float, Floats]:
        """Return the log determinants of REML, and the products of the fixed effects and outcome under V⁻¹."""
        (zz, zx, xx), scale = self.products, np.repeat(np.abs(ratios), self.sizes)
        inner = zz.copy()
        inner.data *= scale[zz.indices] * np.repeat(scale, np.diff(zz.indptr))
        inner = inner + sparse.eye_array(len(scale), format="csc")
        factored = splu(
            inner, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
        shared = zx * scale[:, None]
        products = xx - shared.T @ factored.solve(shared)
        determinants = np.log(np.abs(factored.U.diagonal())).sum() + np.linalg.slogdet(products[:-1, :-1])[1]
        return float(determinants), products

    def _deviance(self, ratios: Floats, sigma: float | None = None) -> float:
        """Return the REML deviance, at the best residual deviation unless `sigma` gives it."""
        determinants, products = self._solve(ratios)
        squares = _residual_squares(products)
        variance = squares / self.degrees if sigma is None else sigma**2
        return float(determinants + squares / variance + self.degrees * np.log(variance))

    def _covariance(self, parameters: Floats) -> Floats:
        return np.asarray(
            np.linalg.inv(self._solve(parameters[:-1])[1][:-1, :-1]) * (parameters[-1] * self.scale) ** 2
        )

    def _fit(self) -> None:
        best = minimise(
            lambda logs: self._deviance(np.sqrt(np.expm1(logs))),
            np.full(len(self.sizes), 0.5),
            "mixed model",
            jac="3-point",
            bounds=[(0, 18)] * len(self.sizes),
            options={"ftol": 1e-12, "gtol": 1e-6},
        )
        ratios = np.sqrt(np.expm1(best.x))
        products = self._solve(ratios)[1]
        found = np.r_[ratios, np.sqrt(_residual_squares(products) / self.degrees)]
        self.coefficients = self.coefficients + self.scale * np.linalg.solve(
            products[:-1, :-1], products[:-1, -1]
        )
        self.covariance, self.ratios, self.sigma = self._covariance(found), ratios, self.scale * found[-1]
        self.spread = float(self.sigma * np.sqrt(1 + np.sum(ratios**2)))
        # Derivatives are per step, and a variance of zero is taken as known.
        steps = _STEP * np.diag(found)[np.r_[ratios > 1e-3, True]]
        self.slopes = np.array(
            [(self._covariance(found + each) - self._covariance(found - each)) / 2 for each in steps]
        )
        curvature = np.zeros((len(steps), len(steps)))
        for i, j in zip(*np.triu_indices(len(steps)), strict=True):
            corners = [found + one * steps[i] + other * steps[j] for one in (1, -1) for other in (1, -1)]
            deviances = [self._deviance(each[:-1], each[-1]) for each in corners]
            curvature[i, j] = curvature[j, i] = np.dot(deviances, (1, -1, -1, 1)) / 4
        self.uncertainty = 2 * np.linalg.pinv(curvature, 1e-9, hermitian=True)

    def _allow_for_spreads(
        self, means: pd.DataFrame, fixed: Floats, random: sparse.csc_array, residuals: Floats
    ) -> None:
        """Find each unit's influence on the coefficients, if the groups differ in spread."""
        between = [each for each in self.factors if each.levels and not each.is_within]
        groups = cell_matrix(between, means.drop_duplicates(UNIT)).T.astype(bool)
        self.groups, units = groups[groups.any(axis=1)], pd.factorize(means[UNIT])[0]
        own = pd.Series(residuals).groupby(units)
        scatters = own.std().fillna(own.std().median()).fillna(0).to_numpy()
        if not has_unequal_spreads(self.groups, own.mean().to_numpy(), scatters):
            return
        scaled = random @ sparse.diags_array(np.repeat(self.ratios, self.sizes))
        inner = (scaled.T @ scaled + sparse.eye_array(scaled.shape[1])).tocsc()
        weighted = (residuals - scaled @ splu(inner).solve(scaled.T @ residuals)) / self.sigma**2
        scores = pd.DataFrame(fixed * weighted[:, None]).groupby(units).sum().to_numpy()
        sizes = self.groups.sum(axis=1) @ self.groups
        self.influence = scores @ self.covariance * np.sqrt(sizes / (sizes - 1))[:, None]
        self.notes.append(NOTE)

    def _satterthwaite(self, row: Floats) -> float:
        slopes = self.slopes @ row @ row
        degrees = 2 * (row @ self.covariance @ row) ** 2 / abs(slopes @ self.uncertainty @ slopes)
        return float(np.clip(degrees, 1, max(self.most_degrees, 1)))

    def test(self, weights: Weights, of_covariates: Floats | None = None) -> Tested | None:
        """Return the test of a hypothesis, or None if the data do not determine it."""
        rows = with_covariates(cell_weights(self.factors, weights), self.covariates, of_covariates)
        if not is_estimable(rows, self.basis @ self.basis.T):
            return None
        rows = rows @ self.basis
        value = float(rows[0] @ self.coefficients) if len(rows) == 1 else None
        if not self.is_fitted:
            return Tested(None, value)
        variances, directions = np.linalg.eigh(rows @ self.covariance @ rows.T)
        if self.influence is not None:
            even = rows if len(rows) == 1 else directions.T @ rows / np.sqrt(variances)[:, None]
            fitted = 2 ** sum(not (each.levels or each.is_within) for each in self.factors)
            left = self.groups.sum(axis=1) - float(fitted)
            if robust := welch_test(
                even @ self.coefficients, self.influence @ even.T, self.groups, left, self.spread, True
            ):
                test = robust.test and replace(robust.test, method="Welch-type test of a mixed model")
                return replace(robust, test=test and test.after(self.step, CHOSEN, _SANDWICH))
        steps = self.step, _SATTERTHWAITE, *self.weighting
        if value is not None:
            error = float(np.sqrt(variances[0]))
            return Tested(
                t_test(_METHOD, value, error, self._satterthwaite(rows[0]), *steps), value, error, self.spread
            )
        rows = directions.T @ rows
        f = float(np.mean((rows @ self.coefficients) ** 2 / variances))
        each = np.array([self._satterthwaite(row) for row in rows])
        expected = np.sum(each / (each - 2)) if each.min() > 2 else np.inf
        degrees, epsilon = 2 / (1 - len(rows) / expected), self._epsilon(weights)
        method = _METHOD if epsilon == 1 else f"{_METHOD}, Greenhouse–Geisser corrected"
        corrections = [] if epsilon == 1 else [_NOT_SPHERICAL]
        return Tested(f_test(method, f, len(rows) * epsilon, degrees * epsilon, *steps, *corrections))

    def spread_in_words(self, is_paired: bool) -> str:
        """Return what a contrast's `spread` is."""
        return "the square root of the sum of the mixed model's variances"

    def _epsilon(self, weights: Weights) -> float:
        """Return the correction that the complete units call for by John's test of sphericity, or else 1."""
        if len(self.complete) < 4:
            return 1.0
        contrasts = cell_weights([each for each in self.factors if each.is_within], weights)
        if (count := len(contrasts)) == 1:
            return 1.0
        epsilon = sphericity(np.cov(contrasts @ self.complete.T))
        statistic = (len(self.complete) - 1) * count * (1 / epsilon - 1) / 2
        return epsilon if stats.chi2.sf(statistic, count * (count + 1) / 2 - 1) < 0.1 else 1.0


def _residual_squares(products: Floats) -> float:
    explained = products[-1, :-1] @ np.linalg.solve(products[:-1, :-1], products[:-1, -1])
    return max(float(products[-1, -1] - explained), 1e-12)
