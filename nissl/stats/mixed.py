"""A linear mixed model whose degrees of freedom count animals."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nissl import output
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.stats.design_matrix import as_numbers
from nissl.stats.hierarchy import Hierarchy, Nested, read_hierarchy
from nissl.stats.intervals import jackknife_error
from nissl.stats.resampling.relabelling import varies_within


def mixed_model(
    table: pd.DataFrame,
    value: str,
    effect: str,
    *,
    levels: Sequence[str],
    covariates: Sequence[str] = (),
    paired: bool | None = None,
) -> Nested:
    """Estimate the effect on `value` of a column that holds two groups or a number.

    `value`, `effect` and `covariates` name columns of `table`. `levels` names the columns of the nesting from the
    top, as in ["mouse", "session"], and each gets a random intercept. An effect that varies inside animals is
    estimated there, with a random slope. If the fit fails, `method` says so and the error comes from leaving out
    one animal at a time.
    `paired` says whether an id in both groups is one animal, and is needed where each group may count its own.

    >>> cells = nissl.open("cells.csv").table().frame
    >>> nissl.stats.mixed_model(cells, "rate", "strain", levels=["mouse"]).n
    12
    """
    nest = read_hierarchy(table, value, effect, levels, paired)
    animal, within = nest.levels[0], bool(nest.varies.any())
    predictor = nest.predictor
    if within:
        predictor = predictor - (np.bincount(animal, predictor) / np.bincount(animal))[animal]
    adjusted = [covariates] if isinstance(covariates, str) else list(covariates)
    nuisance = as_numbers(table[adjusted], len(table))
    columns = np.c_[predictor, nuisance[:, np.ptp(nuisance, axis=0) > 0]]
    design = np.c_[np.ones(len(table)), (columns - columns.mean(axis=0)) / columns.std(axis=0)]
    between = sum(not varies_within(column, animal).any() for column in design.T)
    freedom = int(nest.varies.sum()) - 1 if within else len(nest.varies) - between
    if freedom < 2 or np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError("The covariates are too many for so few animals, or repeat the effect. Use fewer.")
    spread = nest.values.std() or 1.0
    outcome = (nest.values - nest.values.mean()) / spread
    fitted, method = _fitted(outcome, design, nest), "mixed model"
    top, *lower, _ = nest.counts
    model = f"a linear mixed model (REML) with a random intercept for each {' and each '.join([top, *lower])}"
    model += f", and a correlated random slope for each {top}" if within else ""
    if fitted is None:
        model = f"least squares with each {top} weighing the same and jackknife errors, since no mixed model fitted"
        fitted, method = _jackknifed(outcome, design, animal), "jackknife over animals (no mixed model fits)"
    estimate, error = np.array(fitted) * spread / predictor.std()
    found = nest.tested(estimate, error, freedom, method)
    output.method(
        "statistics",
        f"The effect of {effect}{f', centred within each {top},' if within else ''} on {value}"
        f"{f', adjusted for {listed(adjusted)},' if adjusted else ''} was estimated by {model}. Its two-sided test "
        f"and 95% interval used Student's t on {freedom} degrees of freedom, which count each {top} once.",
        software=["statsmodels"],
    )
    return found


def _fitted(outcome: np.ndarray, design: np.ndarray, nest: Hierarchy) -> tuple[float, float] | None:
    from statsmodels.regression.mixed_linear_model import MixedLM, VCSpec

    animal = nest.levels[0]
    members = [animal == each for each in range(len(nest.varies))]
    lower = [each for each in nest.levels[1:] if animal.max() < each.max() < len(each) - 1]
    blocks = [[pd.get_dummies(each[rows]).to_numpy(float) for rows in members] for each in lower]
    names = [[list(range(block.shape[1])) for block in level] for level in blocks]
    components = VCSpec([f"level {at}" for at in range(len(lower))], names, blocks)
    random = design[:, : 2 if nest.varies.any() else 1]
    if len(outcome) <= random.shape[1] * len(members):
        return None
    with warnings.catch_warnings():
        # A variance of zero warns but is a valid fit; failure is read from the result.
        warnings.simplefilter("ignore")
        try:
            fit = MixedLM(outcome, design, animal, exog_re=random, exog_vc=components).fit()
            estimate, error = float(fit.fe_params[1]), float(fit.bse_fe[1])
        except (np.linalg.LinAlgError, ValueError):
            return None
    return (estimate, error) if fit.converged and 1e-6 < error < 1e3 else None


def _jackknifed(outcome: np.ndarray, design: np.ndarray, animal: np.ndarray) -> tuple[float, float]:
    """Least squares in which every animal weighs the same."""
    sizes = np.bincount(animal)
    weights = 1 / np.sqrt(sizes[animal])

    def without(left_out: int) -> float:
        kept = weights * (animal != left_out)
        return float(np.linalg.lstsq(design * kept[:, None], outcome * kept)[0][1])

    return without(-1), jackknife_error([without(at) for at in range(len(sizes))])
