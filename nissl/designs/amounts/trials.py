"""Comparing rows that follow each other in time, such as the trials of one session."""

import numpy as np

from nissl import output
from nissl.arrays import Floats
from nissl.designs.amounts.families import with_holm
from nissl.designs.amounts.hypotheses import cell_matrix
from nissl.designs.contrasts import pairs_of
from nissl.designs.effect_sizes import scaled
from nissl.designs.result import EffectSize, Estimate, Test, step
from nissl.stats.comparison import compare_groups, comparison_steps
from nissl.stats.resampling.nulls import enough_permutations, sequence_null
from nissl.study.design import Design

_CLEAR, _MOST_INFLATION = 2.5, 1.5
_SCALED = step(
    "Cohen's d and its interval were the difference and its interval, divided by the root mean square of the two SDs.",
    "cohen1988",
)


def serial_estimates(design: Design, outcome: str, permutations: int) -> list[Estimate]:
    """Return the difference of each pair of groups, the strongest first, shuffling only among neighbours."""
    factor, ordered = design.factors[0], design.frame.sort_values(design.time, kind="stable")
    pairs, found = pairs_of(factor), []
    count = enough_permutations(permutations, len(pairs))
    for pair in pairs:
        rows = ordered[ordered[factor.name].isin(pair)]
        labels, values = np.where(rows[factor.name] == pair[0], 0, 1), rows[outcome].to_numpy(float)
        value = float(values[labels == 0].mean() - values[labels == 1].mean())
        interval = test = size = None
        if np.bincount(labels).min() > 2:
            null = sequence_null(labels, count)
            covariates = rows[[each.name for each in design.covariates]]
            with output.muted():
                (difference,) = compare_groups(values, labels, null=null, covariates=covariates)
            value = difference.value
            spread = np.sqrt(np.mean([values[labels == each].var(ddof=1) for each in (0, 1)]))
            if difference.p is not None:
                method = f"{null.name} test that allows for drift"
                interval, steps = difference.interval, comparison_steps(null, list(covariates), 1)
                test = Test(method, "t", difference.t, (), difference.p, 1 / (count + 1), steps)
                size = (
                    EffectSize("d", value / spread, scaled(interval, 1 / spread), (_SCALED,))
                    if spread
                    else None
                )
        found.append(
            Estimate(
                "contrast",
                "difference",
                (factor.name,),
                value,
                len(rows),
                interval,
                pair,
                test=test,
                effect_size=size,
            )
        )
    return sorted(with_holm(found), key=lambda each: 2 if each.p is None else each.p)


def drift_obstacle(design: Design, outcome: str) -> str:
    """Return why rows in time cannot count as independent for this design, or "" if they can.

    Drift does harm only where what is compared is slow too. The product of the two autocorrelations says how much.
    """
    rows = design.frame.sort_values(design.time, kind="stable")
    cells, values = cell_matrix(design.factors, rows), rows[outcome].to_numpy(float)
    reach = int(np.sqrt(len(rows)))
    own = _autocorrelation(values - cells @ np.linalg.lstsq(cells, values)[0], reach)
    if own[0] < _CLEAR / np.sqrt(len(rows)):
        return ""
    columns = [cell_matrix([each], rows)[:, -1] for each in design.factors]
    slowness = [_autocorrelation(each - each.mean(), reach) for each in columns] or [np.ones(reach)]
    if max(1 + 2 * own @ each for each in slowness) < _MOST_INFLATION:
        return ""
    return f"{outcome} drifts from one {design.row} to the next, which this test cannot tell from an effect"


def _autocorrelation(values: Floats, reach: int) -> Floats:
    return np.array([values[lag:] @ values[:-lag] for lag in range(1, reach + 1)]) / (values @ values or 1)
