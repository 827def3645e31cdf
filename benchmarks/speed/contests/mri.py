"""Images at the resolution that labs have, of few people, and tables of regions from many."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import default_rng
from scipy.signal import lfilter

from nissl.benchmarks.recipes.acquired import fmri, regional, scans
from nissl.benchmarks.speed.contests import Contest, Inputs
from nissl.mri.images import grids
from nissl.mri.images.template import template
from nissl.mri.runs import MOTION, Run
from nissl.mri.task.design import design_of

_DESIKAN = (
    "bankssts caudalanteriorcingulate caudalmiddlefrontal cuneus entorhinal fusiform inferiorparietal "
    "inferiortemporal isthmuscingulate lateraloccipital lateralorbitofrontal lingual medialorbitofrontal "
    "middletemporal parahippocampal paracentral parsopercularis parsorbitalis parstriangularis pericalcarine "
    "postcentral posteriorcingulate precentral precuneus rostralanteriorcingulate rostralmiddlefrontal "
    "superiorfrontal superiorparietal superiortemporal supramarginal frontalpole temporalpole transversetemporal "
    "insula"
)


def _bold(folder: Path, people: int, runs: int, volumes: int, mm: int) -> None:
    """Write fMRIPrep's derivatives and an atlas of cubes. Faces raise one place, and two others share a signal."""
    random, own = default_rng(0), template(mm)
    brain = own.brain > 0.5
    places = grids.moved(own.affine, np.argwhere(brain))
    face, seed, partner = (
        np.linalg.norm(places - each, axis=1) < 12 for each in ((40, -52, -18), (0, -52, 18), (0, 50, 0))
    )
    labels = np.zeros(brain.shape, np.int16)
    labels[brain] = 1 + np.unique(places // 30, axis=0, return_inverse=True)[1].ravel()
    grids.image_of(labels, own.affine).to_filename(folder / "atlas.nii.gz")
    (folder / "task-view_bold.json").write_text('{"RepetitionTime": 2}')
    for name in regional.people_in(folder, random, people)["participant_id"]:
        for run in range(1, runs + 1):
            stem = f"{name}/func/{name}_task-view_run-{run}"
            raw, derived = folder / stem, folder / "derivatives" / "fmriprep" / stem
            for each in (raw, derived):
                each.parent.mkdir(parents=True, exist_ok=True)
            events = fmri.blocks(random)
            events.drop(columns="weight").to_csv(f"{raw}_events.tsv", sep="\t", index=False)
            moves = regional.slow_noise(random, volumes, 6) * np.repeat([0.03, 0.0006], 3)
            confounds = pd.DataFrame(moves, columns=MOTION)
            confounds.to_csv(f"{derived}_desc-confounds_timeseries.tsv", sep="\t", index=False)
            values = 10 * random.standard_normal((volumes, len(places)), np.float32)
            values[1:] += 0.3 * values[:-1]
            design = design_of(Run(values, brain, own.affine, 2, confounds), events, "trial_type")
            values[:, face] += random.normal(15, 3) * design.responses[["face"]].to_numpy()
            values[:, seed | partner] += 3 * regional.slow_noise(random, volumes, 1)
            values += regional.slow_noise(random, volumes, 1)
            series = np.zeros((volumes, *brain.T.shape), np.int16).T
            series[brain] = (1000 + values).round().T
            placed = f"{derived}_space-MNI152NLin2009cAsym"
            grids.image_of(series, own.affine).to_filename(f"{placed}_desc-preproc_bold.nii.gz")
            grids.image_of(brain, own.affine).to_filename(f"{placed}_desc-brain_mask.nii.gz")


def _t1(folder: Path, people: int, mm: int) -> None:
    scans.study(folder, "T1w", lambda random, _: scans.t1(random, mm)[0], people)


def _pet(folder: Path, people: int, mm: int) -> None:
    scans.study(scans.with_frames(folder), "pet", lambda random, _: scans.pet(random, 1.4, mm), people)


def _diffusion(folder: Path, people: int, mm: int, count: int) -> None:
    directions = default_rng(0).normal(size=(count, 3))
    directions = np.r_[np.zeros((1, 3)), directions / np.linalg.norm(directions, axis=1, keepdims=True)]
    scans.with_gradients(folder, directions)
    scans.study(folder, "dwi", lambda random, _: scans.diffusion(random, 0.4, mm, directions), people)


def _series(folder: Path, people: int, regions: int) -> None:
    random, volumes = default_rng(0), 300
    for name, diagnosis, _ in regional.people_in(folder, random, people).itertuples(index=False):
        values = lfilter([0.7], [1, -0.7], random.normal(size=(volumes, regions)), axis=0)
        values[:, :2] += (diagnosis == "control") * regional.slow_noise(random, volumes, 1)
        stem = folder / name / "func" / f"{name}_task-rest"
        stem.parent.mkdir(parents=True)
        table = pd.DataFrame(100 + values).add_prefix("parcel")
        table.round(3).to_csv(f"{stem}_timeseries.tsv", sep="\t", index=False)
        Path(f"{stem}_timeseries.json").write_text('{"RepetitionTime": 2}')
        moves = regional.slow_noise(random, volumes, 6) * np.repeat([0.03, 0.0006], 3)
        confounds = pd.DataFrame(moves, columns=MOTION).round(7)
        confounds.to_csv(f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False)


def _thickness(folder: Path, count: int) -> None:
    random = default_rng(0)
    people = regional.people_in(folder, random, count)
    for side in ("lh", "rh"):
        table = pd.DataFrame(random.normal(2.6, 0.12, (count, 34)), columns=_DESIKAN.split())
        table["entorhinal"] -= 0.2 * (people["diagnosis"] == "patient") * (side == "lh")
        table = table.add_prefix(f"{side}_").add_suffix("_thickness").round(3)
        table.insert(0, f"{side}.aparc.thickness", people["participant_id"])
        table.to_csv(folder / f"{side}.thickness.tsv", sep="\t", index=False)


def _tracts(folder: Path, count: int, tracts: int) -> None:
    random = default_rng(0)
    people = regional.people_in(folder, random, count)
    names = ["Left Arcuate", *(f"Bundle {at}" for at in range(1, tracts))]
    fa = 0.45 + lfilter([0.01], [1, -0.9], random.normal(size=(count, tracts, 100)))
    fa[people["diagnosis"] == "patient", 0, 50] -= 0.1
    rows = pd.MultiIndex.from_product(
        [people["participant_id"], names, range(100)], names=["subjectID", "tractID", "nodeID"]
    )
    pd.DataFrame({"fa": fa.ravel(), "md": 1.25 - fa.ravel()}, rows).round(4).to_csv(folder / "nodes.csv")


def _curves(folder: Path, count: int, regions: int) -> None:
    random = default_rng(0)
    for name, diagnosis, _ in regional.people_in(folder, random, count).itertuples(index=False):
        table = regional.curves_of(random, 0.3 if diagnosis == "patient" else 0, 0.02)
        others = table[["thalamus"]].to_numpy() * random.normal(1, 0.02, (len(table), regions - 4))
        table = table.join(pd.DataFrame(others).add_prefix("parcel"))
        table.round(4).to_csv(folder / f"{name}_tacs.tsv", sep="\t", index=False)


def _inputs(write: Callable[..., None], words: str, small: tuple[int, ...], lab: tuple[int, ...]) -> Inputs:
    return Inputs(write, {"small": (words.format(*small), small), "lab": (words.format(*lab), lab)})


_RUNS = "only {} people, {} × {} volumes at {} mm"
BOLD = _inputs(_bold, _RUNS, (6, 1, 100, 8), (6, 1, 150, 3))
_AGE = "control for age"
CONTESTS = [
    Contest(
        "fmri_activation", BOLD, "which voxels respond to face vs house, with AR(1) noise", "nilearn", _AGE
    ),
    Contest(
        "fmri_region",
        BOLD,
        "percent signal change in a sphere at 40, -52, -18 for face vs house",
        "nilearn",
        "use a nonparametric test",
    ),
    Contest(
        "fmri_decoding",
        _inputs(_bold, _RUNS, (2, 3, 100, 8), (2, 4, 100, 3)),
        "decode face vs house from the voxels, leaving one run out",
        "nilearn, scikit-learn",
    ),
    Contest("fmri_quality", BOLD, "framewise displacement and tsnr for each run", "nibabel, SciPy"),
    Contest("seed_connectivity", BOLD, "seed connectivity of the PCC", "nilearn", _AGE),
    Contest("atlas_connectivity", BOLD, "connectivity between the atlas regions", "nilearn"),
    Contest(
        "resting_connectivity",
        _inputs(_series, "{} people, {} regions, 300 volumes", (16, 20), (100, 200)),
        "which connections differ between patient and control",
        "nilearn, statsmodels",
        _AGE,
    ),
    Contest(
        "tissue_volumes",
        _inputs(_t1, "only {} people at {} mm", (2, 3), (2, 1)),
        "grey and white matter volumes from the T1 scans",
        "DIPY, scikit-learn",
    ),
    Contest(
        "pet_uptake",
        _inputs(_pet, "only {} people at {} mm", (2, 4), (2, 2)),
        "regional SUVR from the PET images",
        "DIPY",
    ),
    Contest(
        "diffusion_tensor",
        _inputs(_diffusion, "only {} people at {} mm, {} directions", (2, 4, 12), (2, 2, 32)),
        "fractional anisotropy and mean diffusivity",
        "DIPY",
    ),
    Contest(
        "regional_measures",
        _inputs(_thickness, "{} people, 68 regions", (40,), (1000,)),
        "which regions differ in thickness between patient and control?",
        "SciPy",
        _AGE,
    ),
    Contest(
        "tract_profile",
        _inputs(_tracts, "{} people, {} tracts of 100 nodes", (16, 2), (100, 20)),
        "which nodes of the left arcuate differ between patient and control?",
        "SciPy",
        _AGE,
    ),
    Contest(
        "pet_binding",
        _inputs(_curves, "{} scans, {} regions", (12, 8), (40, 80)),
        "binding potential with cerebellum as reference, patient vs control",
        "SciPy",
        _AGE,
    ),
]
