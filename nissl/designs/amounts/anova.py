"""The linear model of units that were each measured in every cell: t tests, and type III analysis of variance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.designs.amounts.hypotheses import (
    SPHERICITY,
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
from nissl.designs.result import Steps, Test, step
from nissl.study.design import Factor

_TWO_GROUPS = step(
    "The two groups were compared by Welch's t test, which allows for unequal variances.", "welch1947"
)
_REGRESSION = step(
    "Coefficients of the regression and their contrasts had Welch-type tests, whose degrees of freedom were "
    "approximated from each group's share of the error and its residual degrees of freedom.",
    "welch1947",
)
_ONE_GROUP = step("An effect within one group was tested by a t test of that group's values alone.")


def unit_scores(factors: Sequence[Factor], means: pd.DataFrame, outcome: str) -> Floats | None:
    """Return each unit's mean in each within cell, or its slope. None where a cell is missing or needs adjusting."""
    within = [each for each in factors if each.is_within]
    if not within:
        return np.asarray(means[[outcome]], dtype=float)
    cells, values = cell_matrix(within, means), means[outcome].to_numpy(float)
    covariates, units = covariates_of(means).to_numpy(), pd.factorize(means[UNIT])[0]
    scores = []
    for rows in np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1]):
        own, _, rank, _ = np.linalg.lstsq(cells[rows], values[rows])
        if rank < cells.shape[1] or (np.ptp(covariates[rows], axis=0) > 1e-9).any():
            return None
        scores.append(own)
    return np.array(scores)


def sphericity(covariance: Floats) -> float:
    """Return Greenhouse and Geisser's epsilon for the covariance of orthonormal contrasts."""
    return float(np.trace(covariance) ** 2 / (len(covariance) * np.sum(covariance**2)))


class UnitModel:
    """The `unit_scores`, regressed on the between factors and the covariates.

    Unless `is_pooled`, each group has an error of its own.
    """

    def __init__(
        self, factors: Sequence[Factor], means: pd.DataFrame, scores: Floats, is_pooled: bool
    ) -> None:
        self.between = [each for each in factors if not each.is_within]
        self.within = [each for each in factors if each.is_within]
        units = means.drop_duplicates(UNIT)
        self.adjusted = covariates_of(units)
        covariates = self.adjusted.to_numpy()
        matrix = np.c_[cell_matrix(self.between, units), covariates]
        self.covariates = covariates.shape[1]
        self.solver = np.linalg.pinv(matrix, 1e-10)
        self.projection = self.solver @ matrix
        self.degrees = len(units) - round(np.trace(self.projection))
        self.leverage = np.einsum("ij,ji->i", matrix, self.solver)
        self.scores, self.residuals = scores, scores - matrix @ (self.solver @ scores)
        groups = cell_matrix([each for each in self.between if each.levels], units).T.astype(bool)
        self.groups = groups[groups.any(axis=1)]
        self.notes: list[str] = []
        is_two_sample = len(self.groups) == 2 and len(self.between) == 1 and not self.covariates
        self.is_welch = not is_pooled or (is_two_sample and not any(each.levels for each in self.within))
        if not self.is_welch and self._has_unequal_spreads():
            self.is_welch = True
            self.notes.append(NOTE)
        self.is_plain = not self.covariates and len(factors) <= 1 and all(len(f.levels) == 2 for f in factors)

    def _has_unequal_spreads(self) -> bool:
        levels = self.residuals @ cell_weights(self.within, {})[0]
        if not self.within:
            return has_unequal_spreads(self.groups, levels)
        has_slope = not all(each.levels for each in self.within)
        changes = self.residuals[:, 1:] if has_slope else self.residuals - levels[:, None]
        return has_unequal_spreads(self.groups, levels, np.linalg.norm(changes, axis=1))

    def test(self, weights: Weights, of_covariates: Floats | None = None) -> Tested | None:
        """Return the test of a hypothesis, or None if the data do not determine it."""
        between = with_covariates(cell_weights(self.between, weights), self.covariates, of_covariates)
        if not is_estimable(between, self.projection):
            return None
        within = cell_weights(self.within, weights).T
        shares, residuals = between @ self.solver, self.residuals @ within
        effect = shares @ self.scores @ within
        value = float(effect[0, 0]) if effect.size == 1 else None
        if (
            self.degrees < 2
            or np.abs(residuals).max() <= 1e-11 * np.abs(self.scores).max() * np.abs(within).max()
        ):
            return Tested(None, value)
        covariance = residuals.T @ residuals / self.degrees
        spread = float(np.sqrt(covariance[0, 0]))
        pooled = self._pooled(shares, effect, covariance)
        if self.is_welch and (robust := self._welch(shares, residuals, effect, spread)):
            test = robust.test and self._named(robust.test, weights, shares, within.shape[1] > 1)
            test = test and test.after(*self._steps(is_welch=True))
            if test and self.is_plain and self.between:
                test = replace(test, steps=(_TWO_GROUPS,))
            return replace(robust, test=test, pooled=pooled.test)
        return replace(pooled, test=pooled.test and pooled.test.after(*self._steps(is_welch=False)))

    def _named(self, test: Test, weights: Weights, shares: Floats, is_repeated: bool) -> Test:
        """Return a test of unpooled errors under its own name. Only a comparison of groups is plainly Welch's."""
        if is_repeated:
            return test
        if self.covariates or not all(each.levels for each in self.between):
            method = f"Welch-type {test.symbol} test in a regression with HC2 errors"
            return replace(test, method=method, steps=(_REGRESSION,))
        if test.symbol != "t" or abs(shares.sum()) < 1e-9 * np.abs(shares).sum():
            return test
        has_slope = any(each.name in weights and not each.levels for each in self.within)
        if np.count_nonzero(self.groups @ np.abs(shares[0]) > 1e-9 * np.abs(shares).sum()) == 1:
            return replace(
                test, method="t test of slopes" if has_slope else "paired t test", steps=(_ONE_GROUP,)
            )
        return replace(test, method=f"Welch-type t test of {'slopes' if has_slope else 'paired differences'}")

    def spread_in_words(self, is_paired: bool) -> str:
        """Return what a contrast's `spread` is."""
        if is_paired:
            return f"the SD of the paired differences{', pooled within groups' if self.between else ''}"
        averaged = " of the units' means over the within levels compared" if self.within else ""
        if self.covariates or not all(each.levels for each in self.between):
            return f"the model's residual SD{averaged}"
        return f"the SD{averaged}{', pooled over the groups' if self.between else ''}"

    def _steps(self, is_welch: bool) -> Steps:
        steps = [
            step(f"Each unit's slope over {each.variable.shown} was fitted by least squares.")
            for each in self.within
            if not each.levels
        ]
        if self.is_plain:
            return (
                () if is_welch else (step(f"The difference was tested by a {self._method(is_single=True)}."),)
            )
        terms = (
            "the factors and all their interactions" if len(self.between + self.within) > 1 else "the factor"
        )
        text = f"A linear model of {terms} was fitted by least squares"
        if self.covariates:
            text += ", with the covariates centred and no interaction of theirs with a between factor"
        if not is_welch:
            text += f" ({self._method(is_single=False)}), and each effect was tested with type III sums of squares"
            text += " against its own error term" if self.within else " against the pooled error"
        elif self.covariates or not all(each.levels for each in self.between):
            text += ", with heteroscedasticity-consistent (HC2) errors"
        return (*steps, step(f"{text}."), *([CHOSEN] if is_welch and self.notes else []))

    def _pooled(self, shares: Floats, effect: Floats, covariance: Floats) -> Tested:
        if effect.size == 1:
            value, spread = float(effect[0, 0]), float(np.sqrt(covariance[0, 0]))
            error = spread * float(np.linalg.norm(shares))
            return Tested(
                t_test(self._method(is_single=True), value, error, self.degrees), value, error, spread
            )
        explained = np.trace(effect.T @ np.linalg.solve(shares @ shares.T, effect))
        f, epsilon = explained / len(effect) / np.trace(covariance), sphericity(covariance)
        method = self._method(is_single=False)
        degrees = effect.size * epsilon, self.degrees * len(covariance) * epsilon
        if len(covariance) > 1:
            return Tested(f_test(f"{method}, Greenhouse–Geisser corrected", f, *degrees, SPHERICITY))
        return Tested(f_test(method, f, *degrees))

    def _welch(self, shares: Floats, residuals: Floats, effect: Floats, spread: float) -> Tested | None:
        if effect.size > 1:
            root = np.linalg.cholesky(shares @ shares.T)
            shares, effect = np.linalg.solve(root, shares), np.linalg.solve(root, effect)
        scaled = residuals / np.sqrt(np.maximum(1 - self.leverage, 1e-9))[:, None]
        influence = (shares.T[:, :, None] * scaled[:, None, :]).reshape(len(scaled), effect.size)
        degrees = np.round(self.groups @ (1 - self.leverage), 9)
        return welch_test(effect.ravel(), influence, self.groups, degrees, spread, residuals.shape[1] > 1)

    def _method(self, is_single: bool) -> str:
        factors = [*self.between, *self.within]
        if any(not each.levels for each in self.within):
            return "t test of slopes" if is_single else "ANOVA of slopes"
        if any(not each.levels for each in self.between):
            return "linear regression"
        if not factors:
            return "one-sample t test"
        if len(factors) == 1 and self.within and is_single:
            return "paired t test"
        kind = "ANCOVA" if self.covariates else "ANOVA"
        if self.within:
            return f"mixed {kind}" if self.between else f"repeated-measures {kind}"
        return f"{('one', 'two', 'three')[len(factors) - 1]}-way {kind}"
