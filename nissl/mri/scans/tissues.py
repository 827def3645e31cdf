"""Grey matter, white matter and fluid in a T1-weighted scan, by brightness under the template's priors."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nissl.errors import InputError
from nissl.mri.images import grids, masking, registration
from nissl.mri.images.template import template

_MARGIN_MM, _FITTED_VOXELS, _ROUNDS = 3, 30_000, 20
_LEAST_CONTRAST = 1.08
_RIM_MM, _GYRUS_MM, _VENTRICLES_MM, _PURE_ML = 6, 4, 20, 1
# Wide enough for children and for atrophy.
_GREY_TO_WHITE, _FLUID_SHARE, _HEAD_ML = (0.9, 2.5), (0.02, 0.4), (700, 2500)


@dataclass(frozen=True)
class Tissues:
    """`brain` is the scan with zero outside the brain. `grey` and `white` are each voxel's shares."""

    brain: grids.Image
    grey: NDArray[Any]
    white: NDArray[Any]
    placement: registration.Placement

    def volumes(self) -> dict[str, float]:
        """Return mL. Head size is the template's cavity, scaled as the registration scales it."""
        voxel, own = grids.voxel_ml(self.brain.affine), template(2)
        grey, white = (float(each.sum(dtype=float)) * voxel for each in (self.grey, self.white))
        head = float(own.brain.sum(dtype=float) * grids.voxel_ml(own.affine) * self.placement.sizes.prod())
        return {
            "grey_matter": grey,
            "white_matter": white,
            "csf": head - grey - white,
            "brain": grey + white,
            "head_size": head,
        }


def segment(image: grids.Image) -> Tissues:
    """Return a scan's tissues. Raises InputError unless it is a T1-weighted scan of a whole human brain."""
    values, affine = grids.coarser(grids.mean_volume(image), image.affine, 1)
    scan, own = grids.image_of(values, affine), template(2)
    placement = registration.place(scan)
    if placement.covered < 0.98:
        raise InputError(
            f"The scan covers only {placement.covered:.0%} of the brain, so its volumes would be short."
        )
    outside_mm = ndimage.distance_transform_edt(own.brain < 0.5, sampling=2)
    near = placement.on_scan((outside_mm <= _MARGIN_MM).astype(np.float32), own.affine, scan) > 0.5
    indices = np.argwhere(near)
    places = grids.moved(np.linalg.inv(placement.matrix) @ affine, indices)
    levels, shading = _fit(values[near], places)
    corrected = np.zeros_like(values)
    corrected[near] = values[near] / np.concatenate(
        [np.exp(_smooth_terms(part) @ shading) for part in np.array_split(places, 16)]
    )
    inside_mm = ndimage.distance_transform_edt(own.brain >= 0.5, sampling=2).astype(np.float32)
    depth_mm = placement.on_scan(inside_mm, own.affine, scan)
    # The fit's fluid is too bright, being mixed with grey matter in sulci, and the darkest voxels are too dark.
    # Halfway between them, volumes hardly depend on the size of the voxels.
    levels[0] = (levels[0] + _darkest(corrected, depth_mm > _VENTRICLES_MM, affine)) / 2
    # Dura, marrow and fat are bright too, but hang on the brain by thin bridges at most. So does a thin gyrus in
    # coarse voxels, which however reaches deeper than they do.
    is_bright, steps = corrected > (levels[0] + levels[1]) / 2, _GYRUS_MM / grids.voxel_mm(affine).min()
    gyri = ndimage.binary_dilation(
        is_bright & (depth_mm > _RIM_MM), iterations=max(1, round(steps)), mask=is_bright
    )
    brain = ndimage.binary_dilation(masking.largest_body(is_bright, affine, fill=False) | gyri, mask=near)
    tissue, white = (
        _share(corrected, levels[0], levels[1], 0.1) * brain,
        _share(corrected, levels[1], levels[2], 0.25) * brain,
    )
    shown = corrected * ndimage.binary_fill_holes(brain)
    found = Tissues(grids.image_of(shown, affine), tissue - white, white, placement)
    require_plausible(found.volumes())
    return found


def require_plausible(volumes: dict[str, float]) -> None:
    """Raise InputError for volumes that say more about a failed segmentation than about a head."""
    head = volumes["head_size"]
    checks = {
        "head size": (head, _HEAD_ML),
        "grey matter for the white matter": (
            volumes["grey_matter"] / max(volumes["white_matter"], 1),
            _GREY_TO_WHITE,
        ),
        "fluid": (volumes["csf"] / head, _FLUID_SHARE),
    }
    for name, (value, (low, high)) in checks.items():
        if not low <= value <= high:
            raise InputError(
                f"The segmentation finds implausibly {'little' if value < low else 'much'} {name}, so I give no "
                "volumes. Coarse voxels or altered brightness can cause that. Use the original scan, or "
                "FreeSurfer's tables."
            )


def _fit(values: NDArray[Any], places: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the brightness of fluid, grey and white matter, and the log of the scanner's shading, by EM."""
    own, some = template(2), np.random.default_rng(0).permutation(len(values))[:_FITTED_VOXELS]
    indices = grids.moved(np.linalg.inv(own.affine), places[some])
    priors = np.stack([grids.sampled(each, indices) for each in (own.fluid, own.grey, own.white)], 1)
    inside = (priors.sum(axis=1) > 0.99) & (values[some] > 0)
    values, priors, terms = (
        values[some][inside].astype(float),
        priors[inside],
        _smooth_terms(places[some][inside]),
    )
    shares, shading = priors**3, np.zeros(terms.shape[1])
    for _ in range(_ROUNDS):
        corrected = (values / np.exp(terms @ shading))[:, None]
        levels = (shares * corrected).sum(axis=0) / shares.sum(axis=0)
        if not levels[2] > _LEAST_CONTRAST * levels[1] > _LEAST_CONTRAST**2 * levels[0]:
            raise InputError("The scan is not T1-weighted: white matter is not brightest, and fluid darkest.")
        # One spread for all keeps a class from swallowing the voxels that are mixtures.
        variance = (shares * (corrected - levels) ** 2).sum() / shares.sum()
        distances = (corrected - levels) ** 2 / (2 * variance)
        shares = (priors + 0.2) * np.exp(distances.min(axis=1, keepdims=True) - distances)
        shares /= shares.sum(axis=1, keepdims=True)
        weighted = terms.T * (shares[:, 1:] @ levels[1:] ** 2)
        shading = np.linalg.lstsq(weighted @ terms, weighted @ np.log(values / (shares @ levels)))[0]
    return levels, shading


def _darkest(values: NDArray[Any], is_deep: NDArray[Any], affine: NDArray[Any]) -> float:
    """Return the brightness in the middle of the ventricles."""
    darkest = np.argsort(grids.smoothed(values, affine, 3)[is_deep])
    return float(np.median(values[is_deep][darkest[: max(5, round(_PURE_ML / grids.voxel_ml(affine)))]]))


def _smooth_terms(places: NDArray[Any]) -> NDArray[Any]:
    """Return the polynomials of position up to the second degree."""
    axes = np.c_[np.ones(len(places)), (places - [0, -20, 10]) / 80].T
    return np.stack([one * other for one, other in combinations_with_replacement(axes, 2)], 1)


def _share(values: NDArray[Any], low: float, high: float, noise: float) -> NDArray[np.float32]:
    """Return a voxel's share of the brighter tissue. At each end, a share of the range is left to `noise`."""
    return np.asarray(
        np.clip(((values - low) / (high - low) - noise) / (1 - 2 * noise), 0, 1), dtype=np.float32
    )
