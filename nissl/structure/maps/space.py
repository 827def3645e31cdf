"""Where things lie, and the patterns over them that a spatial null is built from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from nissl.errors import InputError
from nissl.tables.matching import words

Floats = NDArray[np.floating[Any]]
SPATIAL_MODES = "the Moran eigenvectors of the kernel exp(−2d/m), where d was distance and m its median"


def is_coordinate(name: str) -> bool:
    return bool({"x", "y", "z"} & set(words(name).split())) and "score" not in words(name)


def spatial_modes(positions: Floats) -> Floats:
    """Return Moran's eigenvectors: orthonormal patterns of mean zero, each with its own smoothness.

    Flipping the sign of a map's weight on each pattern gives another map that is just as smooth.
    """
    distances = pdist(positions)
    if not np.median(distances):
        raise InputError("Most positions coincide, so distance cannot be controlled for.")
    nearness = np.exp(-2 * squareform(distances) / np.median(distances))
    nearness -= nearness.mean(axis=0)
    nearness -= nearness.mean(axis=1, keepdims=True)
    # The kernel is positive definite, so the shift sets the constant pattern apart as the first.
    return np.linalg.eigh(nearness - 1 / len(positions))[1][:, 1:]
