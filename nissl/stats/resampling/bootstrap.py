"""The hierarchical bootstrap, with small-sample degrees of freedom."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nissl import output
from nissl.errors import InputError
from nissl.stats.hierarchy import Nested, read_hierarchy
from nissl.stats.resampling.nulls import generator, seed_of

_DRAWS = 1000
_CELLS_AT_ONCE = 2_000_000


def hierarchical_bootstrap(
    table: pd.DataFrame,
    value: str,
    effect: str | None = None,
    *,
    levels: Sequence[str],
    paired: bool | None = None,
    seed: int | None = None,
) -> Nested:
    """Test the difference in `value` between the two groups of `effect`, or with none its mean against zero.

    `table` has one row per observation. `levels` names the columns of the nesting from the top, as in ["mouse",
    "session"]. Each level is resampled, then the rows, and each animal weighs the same. Percentiles are too narrow
    with few animals, so the bootstrap gives the standard error and Student's t, on animals, the rest.
    `paired` says whether an id in both groups is one animal, and is needed where each group may count its own.

    >>> cells = nissl.open("cells.csv").table().frame
    >>> nissl.stats.hierarchical_bootstrap(cells, "rate", "strain", levels=["mouse"]).n
    12
    """
    nest, random = read_hierarchy(table, value, effect, levels, paired), generator(6, seed)
    if effect is not None and not nest.grouped:
        raise InputError(f"{effect} holds more than two values. For a slope use mixed_model.")
    if nest.varies.any() and not nest.varies.all():
        raise InputError("Only some animals have both conditions. Exclude the others, or use mixed_model.")
    signs = [1.0] if effect is None else [1.0, -1.0]
    groups = []
    for sign in signs:
        rows = nest.predictor == (sign > 0)
        groups.append(sign * _children(nest.values[rows], [each[rows] for each in nest.levels], random))
    if nest.varies.any():
        groups = [groups[0] + groups[1]]
    sizes = np.array([len(each) for each in groups])
    means = np.array([_resampled(each, random) for each in groups])
    # Resampling k animals shrinks their variance by (k - 1) / k.
    variances = means[:, 1:].var(axis=1) * sizes / (sizes - 1)
    dof = variances.sum() ** 2 / max((variances**2 / (sizes - 1)).sum(), 1e-300)
    found = nest.tested(means[:, 0].sum(), np.sqrt(variances.sum()), float(dof), "hierarchical bootstrap")
    top, *lower, _ = nest.counts
    output.method(
        "statistics",
        f"The values of {value} were averaged level by level, so that each {top} weighed the same. The error of "
        f"{'their mean' if effect is None else f'the difference by {effect}'} came from a hierarchical bootstrap "
        f"that resampled {', then '.join([top, *lower, 'rows'])} ({_DRAWS:,} draws, seed {seed_of(seed)}), with its "
        f"variance multiplied by k/(k − 1) for k of {top}; the two-sided test and 95% interval used Student's t on "
        "Satterthwaite's degrees of freedom.",
        cites=["saravanan2020"],
    )
    return found


def _children(values: np.ndarray, levels: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """Return one row for each member of the top level: its mean, then draws of that mean."""
    if not levels:
        return values[:, None]
    members = (levels[0] == each for each in np.unique(levels[0]))
    below = (_children(values[rows], [each[rows] for each in levels[1:]], random) for rows in members)
    return np.array([_resampled(each, random) for each in below])


def _resampled(children: np.ndarray, random: np.random.Generator) -> np.ndarray:
    count, width = children.shape
    means, batch = [children[:, 0].mean(keepdims=True)], max(1, _CELLS_AT_ONCE // count)
    for done in range(0, _DRAWS, batch):
        shape = (min(batch, _DRAWS - done), count)
        columns = random.integers(1, width, shape) if width > 1 else 0
        means.append(children[random.integers(count, size=shape), columns].mean(axis=1))
    return np.concatenate(means)
