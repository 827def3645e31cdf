"""Where the nodes of a network lie."""

import re

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from nissl.data.dataset import Dataset
from nissl.data.plain.networks import Network
from nissl.errors import InputError
from nissl.roles import only
from nissl.selection.columns import coordinate_columns
from nissl.tables.matching import annotations, words
from nissl.tables.table import Table

_PLACES = r"\b(centroids?|coord(inate)?s?|positions?|pos|locations?|cent(er|re)s|xyz)\b"


def node_positions(data: Dataset, network: Network, array: str) -> tuple[pd.DataFrame | None, str]:
    """Return each node's position, from an array beside the network or a table of the nodes, and its source."""
    names = network.nodes.index
    if not array:
        frame, name, _, _ = annotations(list(names), filter(coordinate_columns, data.tables))
        if name:
            return frame[coordinate_columns(Table(name, frame))].astype(float), name
    shapes = [(rows, axes) for rows in (len(names), 2 * len(names)) for axes in (2, 3)]
    fitting = [
        each.name for each in data.arrays if each.shape in shapes and re.search(_PLACES, words(each.name))
    ]
    if not (array or fitting):
        return None, ""
    found = data.array(array or only("array", fitting, "the nodes' positions"))
    if found.shape not in shapes or not found.is_numeric:
        raise InputError(
            f"{found.name} must have a row of 2 or 3 numbers for each of the {len(names):,} nodes."
        )
    first, second = np.split(found.values.astype(float), [len(names)])
    if len(second) and not np.corrcoef(pdist(first), pdist(second))[0, 1] > 0.95:
        raise InputError(f"{found.name} has two rows for each node, but its halves are not two hemispheres.")
    half = " (the first of its two hemispheres)" if len(second) else ""
    return pd.DataFrame(first, names), found.name + half
