"""Neurons traced as trees of points, from SWC."""

import io
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nissl.errors import InputError
from nissl.files.text import read_text

_COLUMNS = ["id", "type", "x", "y", "z", "radius", "parent"]
_UNITS = {"µm": r"microns?|micromet(er|re)s?|[uµμ]m", "nm": r"nanomet(er|re)s?|nm"}


@dataclass(frozen=True)
class Morphology:
    """`nodes` is indexed by id and has type, x, y, z, radius and parent. Lengths are in the file's units."""

    name: str
    file: Path = field(repr=False)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        text = self._without_comments().replace(",", " ").replace(";", " ").strip()
        try:
            nodes = pd.read_csv(io.StringIO(text), sep=r"\s+", header=None, usecols=range(7), dtype=float)
        except ValueError:
            nodes = None
        if nodes is None or not np.isfinite(nodes.to_numpy()).all() or (nodes[[0, 1, 6]] % 1).any(axis=None):
            raise InputError(
                f"{self.name} is not SWC: each line needs seven numbers ({', '.join(_COLUMNS)})."
            )
        nodes = (
            nodes.set_axis(_COLUMNS, axis=1).astype({"id": int, "type": int, "parent": int}).set_index("id")
        )
        if not nodes.index.is_unique:
            raise InputError(f"{self.name} has node {nodes.index[nodes.index.duplicated()][0]} twice.")
        parents = nodes.index.get_indexer(nodes["parent"])
        children = np.flatnonzero(parents >= 0)
        graph = coo_array((np.ones(len(children)), (children, parents[children])), shape=(len(nodes),) * 2)
        if connected_components(graph, directed=False)[0] != len(nodes) - len(children):
            raise InputError(f"{self.name} is not a tree: some nodes are their own ancestors.")
        return nodes

    def _without_comments(self) -> str:
        text = re.sub(r"#[^\r\n]*", "", read_text(self.file))
        # Where spaces set the numbers apart, a comma between digits is a decimal comma.
        is_decimal = "," in text and re.search(r"\d[ \t;]+\d", text)
        return re.sub(r"(?<=\d),(?=\d)", ".", text) if is_decimal else text

    @cached_property
    def units(self) -> str:
        """Return "µm" or "nm" if the header says just that, else ""."""
        header = "\n".join(re.findall(r"#[^\r\n]*", read_text(self.file)))
        stated = r"\b(units?|coordinates)\W+((are|in)\s+)*"
        return next(
            (unit for unit, names in _UNITS.items() if re.search(rf"{stated}({names})\b", header, re.I)), ""
        )

    @cached_property
    def points(self) -> NDArray[np.float64]:
        return np.ascontiguousarray(self.nodes[["x", "y", "z"]])

    @cached_property
    def parent_rows(self) -> NDArray[np.intp]:
        """Return the row of each node's parent, or -1."""
        return np.asarray(self.nodes.index.get_indexer(self.nodes["parent"]))

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        """Return each node's distance from its parent: 0 for a root, and within the soma."""
        steps = np.linalg.norm(self.points - self.points[self.parent_rows], axis=1)
        return np.where((self.parent_rows < 0) | self.within_soma, 0, steps)

    @property
    def roots(self) -> pd.Index:
        """Return the nodes with no parent in the file."""
        return self.nodes.index[self.parent_rows < 0]

    @cached_property
    def within_soma(self) -> NDArray[np.bool_]:
        """Mark the nodes whose link to their parent only draws the soma, as two of a three-point soma do."""
        soma = self.nodes["type"].eq(1)
        # Some tools give every node the soma's type.
        return np.asarray(soma & self.nodes["parent"].isin(soma.index[soma]) & ~soma.all())

    @cached_property
    def _children(self) -> pd.Series:
        """Count each node's children, with a soma of several points as one node."""
        inner, parents = self.within_soma, self.parent_rows
        owners = np.where(inner, parents, np.arange(len(parents)))
        while inner[owners].any():
            owners = owners[owners]
        counts = np.bincount(owners[parents[~inner & (parents >= 0)]], minlength=len(parents))
        return pd.Series(counts, self.nodes.index)[~inner]

    @cached_property
    def branch_points(self) -> pd.Index:
        """Return the nodes with two or more children. A soma is one node, however many points draw it."""
        return self._children.index[self._children > 1]

    @cached_property
    def tips(self) -> pd.Index:
        """Return the nodes with no children, except points of the soma that are joined to no neurite."""
        loose = self.roots.intersection(self.nodes.index[self.nodes["type"].eq(1)])
        return self._children.index[self._children == 0].difference(loose, sort=False)

    @cached_property
    def has_soma(self) -> bool:
        return bool(self.nodes["type"].eq(1).any())

    @property
    def cable(self) -> float:
        """Return the sum of the distances from each node to its parent, outside the soma."""
        return float(self.lengths.sum())
