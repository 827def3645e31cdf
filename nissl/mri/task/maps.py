"""Statistical maps: their correction for all voxels, for one person or over people, and their peaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, stats

from nissl import output
from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.mri.images import grids
from nissl.mri.task.fitting import Effect, z_of
from nissl.stats.resampling.nulls import generator, sign_flips

UNCORRECTED_Z = 3.09
_APART_MM, _PEAKS_A_CLUSTER, _MOST_CLUSTERS = 16, 3, 100
_TOUCHING = np.ones((3, 3, 3))


@dataclass(frozen=True)
class Map:
    """Each of `effect`, `z` and the corrected, two-sided `p` has a value for each voxel of `mask`."""

    effect: Floats
    z: Floats
    p: Floats
    mask: NDArray[np.bool_]
    affine: NDArray[Any]
    draws: int = 0

    def volume(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return _volume(values, self.mask)

    def passing(self, sign: int) -> NDArray[np.bool_]:
        return np.asarray((self.p < ALPHA) & (sign * self.z > 0))

    def best(self, sign: int) -> int:
        """Return the voxel with the most evidence in one direction."""
        return int(np.lexsort((-sign * self.z, np.where(sign * self.z > 0, self.p, 2)))[0])

    def place(self, voxel: int) -> Floats:
        return grids.moved(self.affine, np.argwhere(self.mask)[voxel])


def of_person(effect: Effect, mask: NDArray[np.bool_], affine: NDArray[Any], correction: str) -> Map:
    """Return one person's map, corrected by Bonferroni or for the false discovery rate."""
    z = effect.z
    p = 2 * stats.norm.sf(np.abs(z))
    p = stats.false_discovery_control(p) if correction == "fdr" else np.minimum(p * len(p), 1)
    return Map(effect.value, z, p, mask, affine)


def of_people(
    values: NDArray[Any],
    tested: Floats,
    nuisance: Floats,
    mask: NDArray[np.bool_],
    affine: NDArray[Any],
    correction: str = "fwe",
    permutations: int = 1000,
    seed: int | None = None,
) -> Map:
    """Return the map of a regressor over people, who are the rows of `values`.

    t allows each person their own variance (HC2), so it is Student's for one sample and Welch's for two. The null
    flips the signs of what the `nuisance` leaves, which also needs no equal variances.
    """
    matrix = np.column_stack([tested, nuisance])
    inverse, degrees = np.linalg.pinv(matrix), len(matrix) - matrix.shape[1]
    spare = np.eye(len(matrix)) - matrix @ inverse
    if np.linalg.matrix_rank(matrix) < matrix.shape[1] or np.diag(spare).min() < 1e-6:
        raise InputError(
            "These people cannot separate the effect: a group has one person, or columns coincide."
        )
    # Unweighted, the noise of a small, noisy group would spread into the others' residuals, and narrow the null.
    weights = 1 / _spreads(values, spare)
    fitted = (np.linalg.pinv(nuisance * weights[:, None]) * weights) @ values
    left = (values - nuisance @ fitted).astype(np.float32)
    rows = np.r_[inverse[:1], spare * (inverse[0] / np.sqrt(np.diag(spare)))[:, None]]
    squares = np.einsum("pv,pv->v", left, left)

    def t_of(signs: Floats) -> Floats:
        if not nuisance.size:
            mean = signs.astype(np.float32) @ left / len(left)
            return np.asarray(mean / np.sqrt(np.maximum(squares / len(left) - mean**2, 1e-20) / degrees))
        found = (rows * signs).astype(np.float32) @ left
        return np.asarray(found[0] / np.sqrt(np.maximum(np.einsum("pv,pv->v", found[1:], found[1:]), 1e-20)))

    flips = sign_flips(len(values), permutations, generator(0, seed))
    t = t_of(flips[0])
    # Bell and McCaffrey's degrees of freedom, which fall where a few people carry the estimate.
    shares = np.linalg.eigvalsh(rows[1:] @ rows[1:].T)
    effective = float(shares.sum() ** 2 / (shares**2).sum())
    z, effect = z_of(t, effective), inverse[0] @ values
    if correction == "fdr":
        return Map(effect, z, stats.false_discovery_control(2 * stats.norm.sf(np.abs(z))), mask, affine)
    height = stats.t.isf(stats.norm.sf(UNCORRECTED_Z), effective)

    def evidence(t: Floats) -> Floats:
        return _masses(t, mask, height) if correction == "clusters" else np.abs(t)

    null = np.sort([evidence(t_of(signs)).max() for signs in flips])
    p = 1 - np.searchsorted(null, evidence(t) * (1 - 1e-6)) / len(null)
    return Map(effect, z, p, mask, affine, len(flips) - 1)


def _spreads(values: NDArray[Any], spare: Floats) -> Floats:
    """Return each person's relative SD over all voxels, as far as the design predicts it. `spare` gives residuals."""
    squares = (spare.astype(np.float32) @ values) ** 2
    variances = (squares / np.maximum(squares.mean(axis=0), 1e-30)).mean(axis=1) / np.diag(spare)
    logs = np.log(np.maximum(variances, 1e-3))
    return np.asarray(np.exp((logs - spare @ logs) / 2))


def peaks(found: Map, sides: Sequence[str]) -> pd.DataFrame:
    """Return the peaks of each cluster that survives correction, the strongest first. `sides` name the two signs."""
    indices, rows = np.argwhere(found.mask), []
    places = grids.moved(found.affine, indices)
    for sign, side in zip((1, -1), sides, strict=True):
        heights = found.volume(sign * found.z * found.passing(sign))
        labels = ndimage.label(heights > 0, _TOUCHING)[0][found.mask]
        is_top = (heights == ndimage.maximum_filter(heights, 3))[found.mask] & (labels > 0)
        kept: dict[int, list[int]] = {}
        for voxel in sorted(np.flatnonzero(is_top), key=lambda each: -sign * found.z[each]):
            own = kept.setdefault(labels[voxel], [])
            is_apart = all(np.linalg.norm(places[voxel] - places[each]) >= _APART_MM for each in own)
            own += [int(voxel)] if is_apart and len(own) < _PEAKS_A_CLUSTER else []
        sizes = np.bincount(labels)
        rows += [
            (side, number, sizes[label], *places[each].round(1), *indices[each], found.z[each], found.p[each])
            for number, (label, own) in enumerate(list(kept.items())[:_MOST_CLUSTERS], 1)
            for each in own
        ]
    columns = [
        "direction",
        "cluster",
        "voxels",
        "x (mm)",
        "y (mm)",
        "z (mm)",
        "i",
        "j",
        "k",
        "z",
        "corrected p",
    ]
    return pd.DataFrame(rows, columns=columns)


def count_clusters(found: Map, sign: int) -> int:
    return int(ndimage.label(found.volume(found.passing(sign)), _TOUCHING)[1])


def save(found: Map) -> None:
    """Save the effect, z, and z where it survives correction, as NIfTI with zero outside the brain."""
    surviving = found.z * (found.p < ALPHA)
    for name, values in {"effect": found.effect, "z": found.z, "z_corrected": surviving}.items():
        grids.image_of(found.volume(values), found.affine).to_filename(output.path_for(name, ".nii.gz"))


def _volume(values: NDArray[Any], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    volume = np.zeros(mask.shape, np.float32)
    volume[mask] = values
    return volume


def _masses(t: Floats, mask: NDArray[np.bool_], height: float) -> Floats:
    """Return for each voxel the summed excess of its cluster over the height."""
    masses, volume = np.zeros(len(t)), _volume(t, mask)
    for sign in (1, -1):
        labels = ndimage.label(sign * volume > height, _TOUCHING)[0][mask]
        masses += np.where(labels > 0, np.bincount(labels, np.abs(t) - height)[labels], 0)
    return masses
