"""What is measured in one anatomical, diffusion or PET scan, with slices of it to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nissl.data.acquired.readers.scans import Scan
from nissl.data.remembering import remembered
from nissl.errors import InputError
from nissl.mri.images import grids, masking, registration
from nissl.mri.images.atlases import Atlas
from nissl.mri.scans import regions, tensors, tissues, uptake

Places = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Slices:
    """`cuts` has for each axis a slice through a map, and then through each of its outlines. `top` is a high value."""

    cuts: list[list[NDArray[Any]]]
    voxel_mm: NDArray[Any]
    top: float


def slices_of(affine: NDArray[Any], *maps: NDArray[Any]) -> Slices:
    """Cut upright through maps of which the first is zero outside the brain."""
    from nibabel.orientations import apply_orientation, io_orientation

    turn = io_orientation(affine)
    upright = [apply_orientation(each, turn) for each in maps]
    sizes, filled = grids.voxel_mm(affine)[np.argsort(turn[:, 0])], np.nonzero(upright[0])
    box = [slice(each.min(), each.max() + 1) for each in filled]
    # Beside the midline, which is mostly fluid, and at the height of the ventricles.
    centre = np.mean(filled, axis=1) + [8, 0, 5] / sizes
    centre = np.clip(centre, 0, np.array(upright[0].shape) - 1).astype(int)
    cuts = [
        [each[*box[:axis], centre[axis], *box[axis + 1 :]].copy() for each in upright] for axis in range(3)
    ]
    return Slices(cuts, sizes, float(np.percentile(upright[0][filled], 99.5)))


@remembered
def volumes(scan: Scan) -> tuple[dict[str, float], Slices]:
    """Return the tissues' mL. The outlines are those of grey and of white matter."""
    found = tissues.segment(scan.load())
    brain = np.asarray(found.brain.dataobj)
    return found.volumes(), slices_of(found.brain.affine, brain, found.grey + found.white, found.white)


@remembered
def diffusivities(
    scan: Scan, atlas: Atlas | None, places: Places, least_fa: float
) -> tuple[dict[tuple[str, str], float], Slices]:
    """Return each measure's mean in each place, and slices of FA. With no atlas, the place is where FA is high."""
    found = tensors.fit(scan.load(), tensors.gradients_of(scan))
    affine, white = found.brain.affine, found.maps["FA"] > least_fa
    if atlas:
        mask = grids.image_of(found.mask, affine)
        means = regions.means(found.maps, mask, registration.place(found.brain), atlas, places)
    elif white.any():
        means = {(kind, next(iter(places))): float(each[white].mean()) for kind, each in found.maps.items()}
    else:
        raise InputError(f"No voxel has an FA above {least_fa}, so no white matter was found.")
    return means, slices_of(affine, found.maps["FA"])


@remembered
def ratios(
    scan: Scan, window: tuple[float, float] | None, atlas: Atlas, places: Places, reference: str, called: str
) -> tuple[dict[str, float], Slices]:
    """Return each place's uptake over that in the place `reference`, which the question `called` so."""
    image = uptake.mean_image(scan, window)
    placement, values = registration.place(image), grids.values_of(image)
    brain = masking.template_brain(image, placement) & (values != 0)
    means = regions.means({"": values}, grids.image_of(brain, image.affine), placement, atlas, places)
    if not (base := means.pop(("", reference))) > 0:
        raise InputError(f"The scan shows too little of the {called}.")
    found = {name: mean / base for (_, name), mean in means.items()}
    return found, slices_of(image.affine, values * brain / base)
