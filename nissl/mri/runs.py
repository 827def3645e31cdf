"""BOLD runs, ready for analysis: realigned, in one space, and cut to the brain."""

import io
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.fmri import Bold, repetition_time
from nissl.data.acquired.readers.fmri.events import numbers_in
from nissl.data.dataset import Dataset
from nissl.designs.acquired import Chosen
from nissl.errors import Ambiguous, InputError
from nissl.extras import require
from nissl.files.listing import parsing, pointed_size, require_content
from nissl.files.text import read_text
from nissl.mri.images import grids, masking, motion, pipeline, template
from nissl.phrases import counted, listed
from nissl.study import facts

MOTION = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]
HEAD_RADIUS_MM = 50
_FEWEST_SLICES, _VOXELS_A_SECOND = 6, 2e7
_USUAL_VOLUME, _USUAL_VOLUMES = (64, 64, 36), 200
_OLD_NAMES = dict(zip(("X", "Y", "Z", "RotX", "RotY", "RotZ"), MOTION, strict=True))
_OLD_NAMES |= {"WhiteMatter": "white_matter", "CSF": "csf", "GlobalSignal": "global_signal"}


@dataclass(frozen=True)
class Run:
    """`values` has a row for each volume, and a column for each voxel of `mask`.

    `confounds` has fMRIPrep's columns. Those in `MOTION` are there whenever the head's motion is known, in mm and
    radians. `space` is "" for the person's own.
    """

    values: NDArray[np.float32]
    mask: NDArray[np.bool_]
    affine: NDArray[Any]
    tr: float
    confounds: pd.DataFrame
    space: str = ""

    @property
    def has_motion(self) -> bool:
        return set(MOTION) <= set(self.confounds)

    @property
    def displacement(self) -> NDArray[np.float64]:
        """Each volume's framewise displacement in mm, or NaN if the motion is not known."""
        return displacement(self.confounds) if self.has_motion else np.full(len(self.values), np.nan)

    def within(self, voxels: NDArray[np.bool_]) -> "Run":
        """Return the run with only some of its voxels."""
        mask = self.mask.copy()
        mask[self.mask] = voxels
        return replace(self, values=self.values[:, voxels], mask=mask)

    def image(self, values: NDArray[Any] | None = None) -> grids.Image:
        """Return a value for each voxel as an image, with zero outside the brain. By default, the run's mean."""
        volume = np.zeros(self.mask.shape, np.float32)
        volume[self.mask] = self.values.mean(axis=0) if values is None else values
        return grids.image_of(volume, self.affine)


def displacement(confounds: pd.DataFrame) -> NDArray[np.float64]:
    """Return Power's framewise displacement in mm. The first volume has none, and gets NaN."""
    steps = np.abs(np.diff(confounds[MOTION].to_numpy(float), axis=0, prepend=np.nan))
    return np.asarray(steps[:, :3].sum(axis=1) + HEAD_RADIUS_MM * steps[:, 3:].sum(axis=1))


def confounds_of(bold: Bold) -> pd.DataFrame:
    """Return the confounds that came with a run, if any, without reading its image."""
    if not bold.confounds:
        return pd.DataFrame(index=range(bold.volumes))
    if (numbers := numbers_in(bold.confounds)).shape[1] == len(MOTION):
        first, last = numbers[:, :3], numbers[:, 3:]
        if bold.confounds.suffix.lower() == ".1d":
            first = np.radians(first)  # AFNI
        # FSL has the rotations first and SPM has them last. In radians they are by far the smaller numbers.
        is_turned = np.abs(np.diff(first, axis=0)).sum() < np.abs(np.diff(last, axis=0)).sum()
        table = pd.DataFrame(np.c_[last, first] if is_turned else numbers, columns=MOTION)
    else:
        with parsing(bold.confounds.name):
            text = read_text(bold.confounds)
            separator = max("\t,;", key=text.partition("\n")[0].count)
            table = pd.read_csv(io.StringIO(text), sep=separator).rename(columns=_OLD_NAMES)
        table = table.select_dtypes("number")
    if len(table) != bold.volumes:
        raise InputError(f"It has {bold.volumes} volumes, but its confounds have {len(table)} rows.")
    return table


@dataclass(frozen=True)
class Preparation:
    """What is done to runs before they are measured. Get one from `prepare`.

    With `to_template`, runs in their own space are registered. `smoothing` is a FWHM in mm.
    """

    data: Dataset
    to_template: bool = False
    smoothing: float = 0.0
    realign: bool = True

    def space_of(self, bold: Bold) -> str:
        """Return the space that a run is in once it is loaded."""
        return _space(self.data, bold) or (template.NAME if self.to_template else "")

    def load(self, bold: Bold, like: Run | None = None) -> Run:
        """Return a run. Raises InputError if it cannot be used.

        `like` gives the voxels: any run in the same template, or else a run of the same person.
        """
        import nibabel

        if like and like.space != self.space_of(bold):
            raise InputError("It is not in the same space as the other runs.")
        require_content(bold.image)
        tr, confounds = repetition_time(self.data, bold), confounds_of(bold)
        with parsing(bold.image.name):
            stored: Any = nibabel.load(bold.image)
            image = grids.image_of(grids.values_of(stored), stored.affine)
            given: Any = nibabel.load(bold.mask) if bold.mask else None
        if self._realigns(bold):
            image, moves = pipeline.realigned(image)
            confounds = confounds.assign(**{name: moves[name].to_numpy() for name in MOTION})
        mean = grids.image_of(grids.mean_volume(image), image.affine)
        if self._registers(bold):
            image = pipeline.to_template(image, mean)
            mask = np.asarray(image.dataobj[..., 0]) != 0
        elif given and given.shape == mean.shape and np.allclose(given.affine, mean.affine, atol=0.01):
            mask = np.asarray(given.dataobj) > 0
        else:
            mask = _brain(mean)
        series, affine = np.asarray(image.dataobj), image.affine
        if like:
            voxels = np.linalg.inv(affine) @ self._shift(bold, mean, mask, like) @ like.affine
            if mask.shape != like.mask.shape or not np.allclose(voxels, np.eye(4), atol=1e-3):
                volumes = [
                    grids.resampled(each, voxels, like.mask.shape, 1, "nearest")
                    for each in np.moveaxis(series, 3, 0)
                ]
                series = np.stack(volumes, axis=-1)
                mask = (
                    grids.resampled(mask.astype(np.float32), voxels, like.mask.shape, 1, "grid-constant")
                    > 0.5
                )
            affine = like.affine
        mask &= series.max(axis=3) > series.min(axis=3)
        if not mask.any():
            raise InputError("No voxel of its brain has a signal that varies.")
        return Run(self._inside(series, mask, affine), mask, affine, tr, confounds, self.space_of(bold))

    def lines(self, bolds: Sequence[Bold]) -> list[str]:
        """Return what the plan card says of it."""
        light = [each for each in bolds if self._realigns(each) or self._registers(each)]
        steps = [
            *(["realigned"] if any(map(self._realigns, light)) else []),
            *(["registered to the MNI template (affine)"] if any(map(self._registers, light)) else []),
        ]
        lines = []
        if light:
            minutes = pipeline.minutes_for(map(_shape, light))
            lines.append(
                f"Light pipeline, about {counted(minutes, 'minute')}: {listed(steps)}, with no correction of slice "
                "timing or distortion. fMRIPrep's derivatives are used instead where they exist"
            )
        if any(each.is_realigned for each in bolds):
            lines.append(
                "Runs that come in a template or with estimates of their motion are taken as preprocessed"
            )
        if any(not each.is_realigned and not self._realigns(each) for each in bolds):
            lines.append("No motion correction" + (": there are too few slices" if self.realign else ""))
        return [*lines, f"Smoothed by {self.smoothing:g} mm FWHM" if self.smoothing else "No smoothing"]

    def seconds(self, bolds: Sequence[Bold]) -> float:
        """Return about how long it takes to load and model these runs."""
        light = [_shape(each) for each in bolds if self._realigns(each) or self._registers(each)]
        voxels = sum(math.prod(_shape(each)) for each in bolds)
        return (60 * pipeline.minutes_for(light) if light else 0) + voxels / _VOXELS_A_SECOND

    def report(self, bolds: Sequence[Bold]) -> None:
        """Record the methods."""
        trs = listed(
            (f"{each:g}" for each in sorted({repetition_time(self.data, one) for one in bolds})), "or"
        )
        steps = [f"The repetition time was {trs} s."]
        if any(map(self._realigns, bolds)):
            steps.append(
                "Raw runs were realigned rigidly to their middle volume, with no correction of slice timing or "
                "distortion."
            )
        if any(map(self._registers, bolds)):
            steps.append(
                f"Each run's mean was registered to the {template.NAME} template by an affine transform."
            )
            output.note("The registration is affine, so places match between people only to several mm.")
        if any(each.is_realigned for each in bolds):
            steps.append("Preprocessed runs were used as they came.")
        smoothed = f"smoothed within it by {self.smoothing:g} mm FWHM" if self.smoothing else "not smoothed"
        steps.append(f"Images were cut to a brain mask and {smoothed}.")
        output.method("preprocessing", " ".join(steps), software=["nibabel", "scipy"])

    def _realigns(self, bold: Bold) -> bool:
        is_thin = min(bold.header.shape[:3], default=_FEWEST_SLICES) < _FEWEST_SLICES
        return self.realign and not (bold.is_realigned or is_thin or _space(self.data, bold))

    def _registers(self, bold: Bold) -> bool:
        return self.to_template and not _space(self.data, bold)

    def _shift(self, bold: Bold, mean: grids.Image, mask: NDArray[Any], like: Run) -> NDArray[Any]:
        """Return the matrix from a person's head in `like` to the head in this run."""
        # fMRIPrep aligns runs with each other only where it names a space.
        is_placed = bold.is_realigned and (not bold.is_bids or "_space-" in bold.image.name)
        if self.space_of(bold) or is_placed or not self.realign or min(mask.shape) < _FEWEST_SLICES:
            return np.eye(4)
        here = np.linalg.inv(mean.affine) @ like.affine
        brain = grids.resampled(np.asarray(mean.dataobj) * mask, here, like.mask.shape, 1, "nearest")
        return np.asarray(motion.RigidFit(grids.values_of(like.image()), like.affine).find(brain, np.eye(4)))

    def _inside(self, series: NDArray[Any], mask: NDArray[Any], affine: NDArray[Any]) -> NDArray[np.float32]:
        """Return the brain's voxels, smoothed only with each other."""
        if self.smoothing:
            return grids.smoothed_inside(series, mask, affine, self.smoothing)
        voxels = np.ravel_multi_index(np.nonzero(mask), mask.shape, order="F")
        return np.asarray(series.T.reshape(series.shape[3], -1).take(voxels, axis=1))


def prepare(
    chosen: Chosen[Bold], in_template: bool = False, smoothing: float = 0, realign: bool = True
) -> Preparation:
    """Return how the chosen runs are to be loaded, and ask what their files leave open. It reads no voxels.

    `in_template` is for pooling people, and for atlases and coordinates. Runs that are in another space than most
    are then left out of `chosen`.
    """
    data = chosen.data
    if chosen.is_downloaded:
        chosen.each(lambda run: repetition_time(data, run.content))
    bolds = [each.content for each in chosen.acquisitions.values()]
    spaces = Counter(_space(data, each) for each in bolds)
    usual = max(spaces, key=lambda space: (bool(space), spaces[space]))
    if in_template and not usual:
        if not data.stated("scan.space") and all(each.is_realigned and not each.is_bids for each in bolds):
            raise Ambiguous(
                "The images seem preprocessed, but name no space. Are they in MNI space, or each in the person's own?",
                facts.ASKED,
                ["scan.space=MNI", "scan.space=own"],
            )
        require("mri", "Registration to the template")
    elif in_template:

        def check(run: Acquisition[Bold]) -> None:
            if _space(data, run.content) != usual:
                raise InputError(f"It is not in {usual} space, as the others are.")

        chosen.each(check)
    return Preparation(data, in_template, smoothing, realign)


def _shape(bold: Bold) -> tuple[int, ...]:
    """Return a run's shape, or until it is downloaded one of usual volumes that fits its file's size."""
    if bold.header.shape:
        return bold.header.shape
    # A voxel takes two bytes, and about half of that when packed.
    voxels = pointed_size(bold.image) / (1 if bold.image.suffix == ".gz" else 2)
    return (*_USUAL_VOLUME, math.ceil(voxels / math.prod(_USUAL_VOLUME)) or _USUAL_VOLUMES)


def _space(data: Dataset, bold: Bold) -> str:
    stated = data.stated("scan.space").casefold()
    if stated and not bold.is_bids:
        return "MNI152" if stated.startswith("mni") else "" if stated in ("own", "native") else stated
    return bold.space


def _brain(mean: grids.Image) -> NDArray[np.bool_]:
    """Return the brain. A thin slab or a very coarse scan has no outline to find, and shows no face either."""
    values = np.asarray(mean.dataobj)
    if min(values.shape) < _FEWEST_SLICES or grids.voxel_mm(mean.affine).min() > 10:
        return grids.bright(values)
    return np.asarray(np.asarray(masking.brain_mask(mean).dataobj) > 0)
