"""Simulated T1-weighted, diffusion and PET scans: the template's tissues in heads of different size and pose."""

import json
import os
import runpy
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from scipy import ndimage, stats
from scipy.spatial.transform import Rotation

import nissl
from nissl.benchmarks.recipes.acquired.studies import as_measured, drawn, least_p
from nissl.mri.images import grids
from nissl.mri.images.template import template
from nissl.mri.scans import tissues
from nissl.recipes.catalog import find
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table

NOSE = np.array([0, 100, -55])
"""In the template's mm."""
REGIONS = {"Cerebellum": (0, -62, -34), "Precuneus": (0, -56, 44), "Corpus callosum": (-24, -10, 32)}
DIRECTIONS = (
    np.array([[0, 0, 0], [1, 1, 0], [1, -1, 0], [1, 0, 1], [1, 0, -1], [0, 1, 1], [0, 1, -1]]) / 2**0.5
)
_POOL = 24


class Head:
    """A head in the scanner. `on_scan` gives a map of the template's space as the scanner sees it."""

    def __init__(self, random: Generator, mm: float, size: float = 0.93) -> None:
        turn = Rotation.from_euler("xyz", random.normal(0, [6, 3, 3]), degrees=True).as_matrix()
        stretch = size * random.normal(1, 0.02, 3)
        self.matrix = np.r_[np.c_[turn * stretch, random.normal(0, 3, 3)], [[0, 0, 0, 1]]]
        self.affine = np.r_[np.c_[np.diag([-mm, mm, mm]), [92, -122, -92]], [[0, 0, 0, 1]]]
        self.shape = tuple(int(each / mm) for each in (184, 232, 196))

    def on_scan(self, values: NDArray[Any]) -> NDArray[Any]:
        return grids.resampled(
            values, np.linalg.inv(self.matrix @ template(2).affine) @ self.affine, self.shape
        )


@cache
def anatomy() -> tuple[NDArray[Any], ...]:
    """Return the shares of grey matter, white matter, fluid and scalp, and the labels of `REGIONS`."""
    own = template(2)
    kinds = np.argmax([own.grey, own.white, own.fluid], axis=0)
    depth = ndimage.distance_transform_edt(own.brain < 0.5, sampling=2)
    places = grids.moved(own.affine, np.indices(depth.shape).reshape(3, -1).T).reshape(*depth.shape, 3)
    shares = [(kinds == at) & (depth == 0) for at in range(3)] + [(depth > 7) & (depth < 19)]
    balls = [(np.linalg.norm(places - centre, axis=3) < 16) & (depth == 0) for centre in REGIONS.values()]
    return *(each.astype(np.float32) for each in shares), np.select(balls, [1, 2, 3]).astype(np.uint8)


def t1(
    random: Generator, mm: float = 3, lost: float = 0, size: float = 0.93
) -> tuple[grids.Image, dict[str, float]]:
    """Simulate a head with a nose, shading and noise, and give its true mL. A share of its grey matter is `lost`."""
    head, (grey, white, fluid, scalp, _) = Head(random, mm, size), anatomy()
    patches = ndimage.gaussian_filter(random.standard_normal(grey.shape, dtype=np.float32), 1.5)
    gone = grey * (patches < np.quantile(patches[grey > 0][::7], lost))
    values = head.on_scan(0.62 * (grey - gone) + white + 0.2 * (fluid + gone) + 0.9 * scalp)
    places = grids.moved(head.affine, np.indices(head.shape).reshape(3, -1).T).reshape(*head.shape, 3)
    values[np.linalg.norm(places - grids.moved(head.matrix, NOSE), axis=3) < 16] = 0.9
    values = values * np.exp(places @ random.normal(0, 0.001, 3)) + random.normal(0, 0.03, head.shape)
    ml = 0.008 * np.linalg.det(head.matrix)
    truth = {
        "grey_matter": (grey - gone).sum(),
        "white_matter": white.sum(),
        "head_size": (grey + white + fluid).sum(),
    }
    image = grids.image_of((200 * np.abs(values)).astype(np.int16), head.affine)
    return image, {name: float(voxels * ml) for name, voxels in truth.items()}


def diffusion(
    random: Generator, radial: float = 0.4, mm: float = 4, directions: NDArray[Any] = DIRECTIONS
) -> grids.Image:
    """Simulate a scan. White matter has diffusivities of 1.5, 0.4 and 0.4, with `radial` in the third region."""
    head, (grey, white, fluid, _, labels) = Head(random, mm), anatomy()
    grey, white, fluid, inside = map(
        head.on_scan, (grey, white * (labels != 3), fluid, white * (labels == 3))
    )
    volumes = []
    for direction in directions:
        b, along = direction @ direction, direction[0] ** 2
        fibres = [np.exp(-across * b - (1.5 - across) * along) for across in (0.4, radial)]
        volumes.append(
            grey * np.exp(-0.85 * b)
            + 2 * fluid * np.exp(-3 * b)
            + 0.7 * (white * fibres[0] + inside * fibres[1])
        )
    values = np.stack(volumes, 3) + random.normal(0, 0.005, (*head.shape, len(volumes)))
    return grids.image_of((1000 * np.abs(values)).astype(np.int16), head.affine)


def pet(random: Generator, ratio: float = 1, mm: float = 4, dose: float = 1) -> grids.Image:
    """Simulate three frames of 20 min. Only in the last does the second region take up `ratio` times as much."""
    head, (grey, white, _, scalp, labels) = Head(random, mm), anatomy()
    early = np.where(labels > 0, 1, grey + 0.35 * white + 0.1 * scalp).astype(np.float32)
    frames = [head.on_scan(each) for each in (early, early, early * np.where(labels == 2, ratio, 1))]
    values = (
        np.stack([grids.smoothed(each, head.affine, 4) for each in frames], 3) * dose * random.uniform(0.5, 2)
    )
    return grids.image_of((1000 * values + random.normal(0, 20, values.shape)).astype(np.int16), head.affine)


def study(folder: Path, suffix: str, scan: Callable[[Generator, bool], grids.Image], people: int = 8) -> Path:
    """Write BIDS in which every other person is a patient, with an atlas of the three regions."""
    random, rows = default_rng(0), []
    for at in range(people):
        file = folder / f"sub-{at + 1:02}" / suffix.replace("T1w", "anat") / f"sub-{at + 1:02}_{suffix}.nii"
        file.parent.mkdir(parents=True)
        scan(random, at % 2 == 1).to_filename(file)
        rows.append((f"sub-{at + 1:02}", ("control", "patient")[at % 2], random.integers(55, 80)))
    table = pd.DataFrame(rows, columns=["participant_id", "group", "age"])
    table.to_csv(folder / "participants.tsv", sep="\t", index=False)
    if suffix != "T1w":
        grids.image_of(anatomy()[4], template(2).affine).to_filename(folder / "atlas.nii.gz")
        pd.DataFrame({"index": [1, 2, 3], "name": [*REGIONS]}).to_csv(
            folder / "atlas.tsv", sep="\t", index=False
        )
    return folder


def t1_study(folder: Path) -> Path:
    """Patients have lost 10% of their grey matter."""
    return study(
        folder,
        "T1w",
        lambda random, is_patient: t1(random, lost=0.1 * is_patient + random.uniform(0, 0.02))[0],
    )


def with_gradients(folder: Path, directions: NDArray[Any] = DIRECTIONS) -> Path:
    np.savetxt(folder / "dwi.bval", 1000 * (directions**2).sum(axis=1)[None], fmt="%.0f")
    np.savetxt(folder / "dwi.bvec", directions.T)
    return folder


def with_frames(folder: Path) -> Path:
    times = {"FrameTimesStart": [600, 1800, 3000], "FrameDuration": [1200] * 3, "InjectionStart": 0}
    (folder / "pet.json").write_text(json.dumps(times))
    return folder


def diffusion_study(folder: Path) -> Path:
    """In patients, water crosses the fibres of the corpus callosum faster."""
    return study(
        with_gradients(folder),
        "dwi",
        lambda random, is_patient: diffusion(random, random.normal(0.4 + 0.2 * is_patient, 0.02)),
    )


def pet_study(folder: Path) -> Path:
    """Patients take up 1.4 times as much in the precuneus."""
    return study(
        with_frames(folder),
        "pet",
        lambda random, is_patient: pet(random, random.normal(1 + 0.4 * is_patient, 0.03)),
    )


@cache
def _twice_each(recipe: str) -> pd.DataFrame:
    """Measure each head by the recipe as a control, and in the next row as a patient, twice as far from the mean.

    In PET a patient also gets half the dose.
    """
    deviations = stats.norm.ppf((np.arange(_POOL) + 0.5) / _POOL)
    numbers, is_pet = iter(np.repeat(range(_POOL), 2)), recipe == "pet_uptake"

    def scan(_: Generator, is_patient: bool) -> grids.Image:
        random = default_rng(number := next(numbers))
        own = deviations[number] * (2 if is_patient else 1)
        return (
            pet(random, 1 + 0.05 * own, dose=0.5 if is_patient else 1)
            if is_pet
            else diffusion(random, 0.4 + 0.02 * own)
        )

    module = runpy.run_path(str(find(recipe).folder / "analysis.py"))
    with (
        TemporaryDirectory() as data,
        TemporaryDirectory() as saved,
        mock.patch.dict(os.environ, NISSL_OUTPUT=saved),
        redirect_stdout(None),
    ):
        folder = (with_frames if is_pet else with_gradients)(Path(data))
        study(folder, "pet" if is_pet else "dwi", scan, 2 * _POOL)
        module["run"](nissl.open(folder), module["Parameters"](regions=[*REGIONS][1:]))
        return pd.read_csv(Path(saved, f"{recipe}.csv")).set_index("subject").select_dtypes("number")


def _uneven_groups(seed: int, recipe: str) -> float | None:
    table, sizes = _twice_each(recipe), (10, 6)
    rows = drawn(seed, lambda number, is_patient: f"sub-{2 * number + is_patient + 1:02}", sizes, _POOL)
    return least_p(as_measured(table.loc[rows].reset_index(drop=True), sizes))


@cache
def _heads() -> pd.DataFrame:
    """Segment 60 heads once, since that is the slow part. They differ in size and in their share of grey matter."""
    random = default_rng(0)
    scans = (t1(random, lost=random.uniform(0, 0.06), size=size)[0] for size in np.linspace(0.86, 0.98, 60))
    return pd.DataFrame([tissues.segment(each).volumes() for each in scans])


def _larger_heads(seed: int, adjusted: bool = True) -> float:
    """One group has the larger heads, and nothing else."""
    random = default_rng(seed)
    frame = _heads().sample(24, random_state=seed).reset_index()
    frame["group"] = np.where((frame.pop("index") + random.normal(0, 15, 24)).rank() > 12, "men", "women")
    measured = Measured(Table("", frame), [Variable(name="grey_matter", kind="amount")], row="scan")
    return least_p(measured, covariates=["head_size"] if adjusted else []) or 1


PLANTED = {"t1_scans": t1_study, "diffusion_scans": diffusion_study, "pet_scans": pet_study}
COVERS = {
    "t1_scans": "tissue_volumes",
    "diffusion_scans": "diffusion_tensor",
    "pet_scans": "pet_uptake",
}
NULLS = {
    "tissue_volumes: one group has the larger heads": partial(_larger_heads, adjusted=True),
    "diffusion_tensor: 10 against 6 people who vary more": partial(_uneven_groups, recipe="diffusion_tensor"),
    "pet_uptake: 10 against 6 people who vary more, with half the dose": partial(
        _uneven_groups, recipe="pet_uptake"
    ),
}
