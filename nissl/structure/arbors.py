"""Measures of traced neurons."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl import output
from nissl.data.plain.morphologies import Morphology
from nissl.errors import Ambiguous, InputError
from nissl.phrases import listed
from nissl.structure.maps.space import Floats

# The types of node in the SWC standard.
COMPARTMENTS = {"axon": (2,), "dendrites": (3, 4), "basal": (3,), "apical": (4,)}
_MICRONS = {"µm": 1.0, "um": 1.0, "nm": 1e-3}


def scales(neurons: Sequence[Morphology], coordinates: str, voxel_nm: float) -> tuple[list[float], str]:
    """Return what each file's lengths are multiplied by, and the unit that results. None is ever assumed."""
    if voxel_nm:
        return [voxel_nm / 1000] * len(neurons), "µm"
    stated = [each.units or coordinates for each in neurons]
    if all(stated):
        return [_MICRONS[unit] for unit in stated], "µm"
    if any(stated):
        silent = listed((each.name for each in neurons if not each.units), most=3)
        raise Ambiguous(
            f"Some files state their unit, but not {silent}. Which is it?", "coordinates", ["um", "nm"]
        )
    return [1.0] * len(neurons), "file units"


def nodes_in(neuron: Morphology, compartment: str) -> NDArray[np.bool_]:
    """Return which nodes belong to one of the `COMPARTMENTS`. All belong to "all"."""
    if compartment not in COMPARTMENTS:
        return np.ones(len(neuron.points), bool)
    return np.isin(neuron.nodes["type"], COMPARTMENTS[compartment])


def segments(neuron: Morphology, scale: float, compartment: str = "all") -> Floats:
    """Return segments by two ends by (x, y, z), relative to the soma, or to the first root if none is marked."""
    parents = neuron.parent_rows
    centre = (
        np.flatnonzero(neuron.nodes["type"].to_numpy() == 1) if neuron.has_soma else [np.argmax(parents < 0)]
    )
    points = (neuron.points - neuron.points[centre].mean(axis=0)) * scale
    cable = np.flatnonzero((parents >= 0) & ~neuron.within_soma & nodes_in(neuron, compartment))
    return np.asarray(points.take(np.c_[cable, parents[cable]], axis=0))


def sholl(ends: Floats, radii: Floats) -> Floats:
    """Return how many segments have one end inside each sphere and the other outside."""
    both = _distances(ends).T
    near, far = np.sort(np.minimum(*both)), np.sort(np.maximum(*both))
    return np.asarray(np.searchsorted(near, radii) - np.searchsorted(far, radii), dtype=float)


def reach(ends: Floats) -> float:
    return float(_distances(ends).max())


def _distances(ends: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ijk,ijk->ij", ends, ends)))


def measure(neuron: Morphology, scale: float, compartment: str = "all") -> pd.Series:
    """Return the measures of a neuron or a compartment. Extent is the length along its longest principal axis."""
    if compartment == "soma":
        output.method(
            "measure",
            "The soma's radius was its largest stated one, or the mean distance of its points from their "
            "centre if that was more.",
        )
        return pd.Series({"soma_radius": soma_radius(neuron) * scale})
    ends, own = segments(neuron, scale, compartment), nodes_in(neuron, compartment)
    points, cable = ends.reshape(-1, 3), scale * neuron.lengths[own].sum()
    longest = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    forks, tips = (
        each[own[neuron.nodes.index.get_indexer(each)]] for each in (neuron.branch_points, neuron.tips)
    )
    output.method(
        "measure",
        "Cable length was the summed distance of each node from its parent, with the soma as one node. "
        "Branch points were nodes with several children, and tips those with none. Extent was the range "
        "along the arbor's first principal axis, and mean branch length the cable over the number of branch "
        "points and tips.",
    )
    output.method(
        "measure",
        "The Sholl peak was the most segments that crossed any of 200 evenly spaced spheres about the soma, "
        "or the root where none was marked, out to the furthest node.",
        cites=["sholl1953"],
    )
    return pd.Series(
        {
            "cable_length": cable,
            "branch_points": len(forks),
            "tips": len(tips),
            "extent": np.ptp(points @ longest),
            "mean_branch_length": cable / max(len(forks.union(tips).difference(neuron.roots)), 1),
            "sholl_peak": sholl(ends, np.linspace(0, reach(ends), 201)[1:]).max(),
        }
    )


def soma_radius(neuron: Morphology) -> float:
    """Return the soma's largest stated radius, or the mean distance of an outline from its centre if that is more."""
    soma = neuron.nodes[neuron.nodes["type"].eq(1)]
    points = soma[["x", "y", "z"]].to_numpy()
    return float(max(soma["radius"].max(), np.linalg.norm(points - points.mean(axis=0), axis=1).mean()))


def is_traced(neuron: Morphology, compartment: str = "all") -> bool:
    """Return whether the file can be read, and has any of this compartment."""
    try:
        if compartment == "soma":
            return neuron.has_soma and not neuron.nodes["type"].eq(1).all()
        return bool((nodes_in(neuron, compartment) & (neuron.lengths > 0)).any())
    except InputError:
        return False
