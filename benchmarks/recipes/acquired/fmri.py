"""Simulated task fMRI: autocorrelated noise, drift, and motion that may follow the task."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from scipy import ndimage, signal, stats

from nissl.mri.images import grids
from nissl.mri.runs import MOTION, Run
from nissl.mri.task import decoding, fitting, maps, quality
from nissl.mri.task.design import design_of

SHAPE, TR, VOLUMES = (12, 12, 8), 2.0, 100
AFFINE = np.array([[6.0, 0, 0, -6], [0, 6, 0, -82], [0, 0, 6, -30], [0, 0, 0, 1]])
FACE_VOXEL, HOUSE_VOXEL = (6, 5, 3), (3, 8, 4)
BRAIN = (((np.indices(SHAPE).T - [5.5, 5.5, 3.5]) / [5.6, 5.6, 3.9]) ** 2).sum(axis=3).T < 1
SIDES = [["face"], ["house"]]


def blocks(random: Generator) -> pd.DataFrame:
    onsets = 10 + 30 * np.arange(6)
    conditions = random.permutation(["face", "house"] * 3)
    return pd.DataFrame({"onset": onsets, "duration": 16.0, "weight": 1.0, "trial_type": conditions})


def blob(voxel: tuple[int, int, int]) -> Any:
    return ((np.indices(SHAPE).T - voxel) ** 2).sum(axis=3).T <= 2


def simulated(
    random: Generator,
    events: pd.DataFrame,
    face: float = 0,
    house: float = 0,
    nod: float = 0,
    restless: float = 1,
) -> tuple[Any, pd.DataFrame]:
    """Return a series and its motion. `face` and `house` are in percent, and `nod` is the mm moved during faces."""
    times = np.arange(0, VOLUMES * TR, 0.1)
    response = stats.gamma.pdf(times, 6) - stats.gamma.pdf(times, 16) / 6
    volumes = slice(None, None, round(10 * TR))
    shown, evoked = {}, {}
    for name, own in events.groupby("trial_type"):
        since = times[:, None] - own["onset"].to_numpy()
        box = ((since >= 0) & (since < own["duration"].to_numpy())).sum(axis=1)
        shown[name], whole = box[volumes], np.convolve(box, response)[: len(times)]
        evoked[name] = whole[volumes] / whole.max()
    steps = random.standard_t(4, (VOLUMES, 6)) * 0.012 + np.diff(
        random.normal(0, 0.01, (VOLUMES + 1, 6)), axis=0
    )
    moves = restless * steps.cumsum(axis=0)
    moves[:, 2] += nod * signal.lfilter([0.6], [1, -0.4], shown["face"])
    slow = signal.lfilter([1], [1, -0.8], random.normal(0, 0.35, (*SHAPE, VOLUMES + 20)))[..., 20:]
    # Slow noise is smooth in space, and stronger in some places.
    strength = np.linspace(1, 3, SHAPE[0])[:, None, None, None]
    change = strength * ndimage.gaussian_filter(slow, (0.6, 0.6, 0.6, 0)) + random.normal(0, 0.6, slow.shape)
    change += random.normal(0, 0.7, (*SHAPE, 1)) * np.linspace(-1, 1, VOLUMES)
    change += ndimage.gaussian_filter(random.normal(0, 8, (*SHAPE, 6)), (0.8, 0.8, 0.8, 0)) @ moves.T
    change += (
        face * blob(FACE_VOXEL)[..., None] * evoked["face"]
        + house * blob(HOUSE_VOXEL)[..., None] * evoked["house"]
    )
    series = (BRAIN[..., None] * 1000 * (1 + change / 100)).astype(np.float32)
    return series, pd.DataFrame(moves / [1, 1, 1, 50, 50, 50], columns=MOTION)


def task_scans(folder: Path, people: int = 8, runs: int = 2, nod: float = 0) -> Path:
    """Write fMRIPrep's derivatives. Faces raise one place by 2% in controls and 1% in patients, who move more."""
    random = default_rng(0)
    folder.mkdir(exist_ok=True)
    names = [f"sub-{at + 1:02}" for at in range(people)]
    about = {"participant_id": names, "group": np.resize(["control", "patient"], people)}
    pd.DataFrame(about).assign(age=random.integers(20, 70, people)).to_csv(
        folder / "participants.tsv", sep="\t", index=False
    )
    (folder / "task-view_bold.json").write_text(json.dumps({"RepetitionTime": TR}))
    grids.image_of(blob(FACE_VOXEL), AFFINE).to_filename(folder / "ffa.nii.gz")
    for at, name in enumerate(names):
        raw, derived = folder / name / "func", folder / "derivatives" / "fmriprep" / name / "func"
        raw.mkdir(parents=True)
        derived.mkdir(parents=True)
        for run in range(1, runs + 1):
            stem, events = f"{name}_task-view_run-{run}", blocks(random)
            series, moves = simulated(random, events, 2 - at % 2, 1.5, nod, restless=1 + at % 2)
            events.drop(columns="weight").to_csv(raw / f"{stem}_events.tsv", sep="\t", index=False)
            moves.to_csv(derived / f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False)
            placed = f"{stem}_space-MNI152NLin2009cAsym"
            grids.image_of(series, AFFINE).to_filename(derived / f"{placed}_desc-preproc_bold.nii")
            grids.image_of(BRAIN, AFFINE).to_filename(derived / f"{placed}_desc-brain_mask.nii.gz")
    return folder


def null_run(random: Generator, nod: float = 0) -> tuple[Run, Any]:
    """Return a run with no response, and its design."""
    events = blocks(random)
    series, moves = simulated(random, events, nod=nod)
    run = Run(series[BRAIN].T, BRAIN, AFFINE, TR, moves)
    return run, design_of(run, events, "trial_type")


def _one_person(seed: int, nod: float = 0, noise: str = "arma") -> float:
    run, design = null_run(default_rng(seed), nod)
    effect = fitting.fit(design.matrix, fitting.percent(run.values), design.weights(SIDES), run, noise)
    return float(maps.of_person(effect, BRAIN, AFFINE, "fwe").p.min())


def made_up_contrast(run: Run, events: pd.DataFrame, seed: int, noise: str = "arma") -> maps.Map:
    """Return the map of two conditions that never happened, in a run whose true `events` are modelled too.

    The seeds give short blocks, long blocks, slow events and fast events in turn.
    """
    random = default_rng(seed)
    length = (random.uniform(8, 12), random.uniform(14, 24), 2, 1)[seed % 4]
    least, most = ((4, 12), (4, 12), (4, 10), (2.6, 6))[seed % 4]
    gaps = length + random.uniform(least, most, len(run.values))
    onsets = np.cumsum(gaps) - gaps[0] * random.random()
    onsets = onsets[onsets < len(run.values) * run.tr - 16]
    kinds = random.permutation(np.resize(["a", "b"], len(onsets)))
    design = design_of(
        run, pd.DataFrame({"onset": onsets, "duration": length, "weight": 1.0, "kind": kinds}), "kind"
    )
    design = replace(design, nuisance=np.c_[design.nuisance, design_of(run, events, "trial_type").responses])
    effect = fitting.fit(
        design.matrix, fitting.percent(run.values), design.weights([["a"], ["b"]]), run, noise
    )
    return maps.of_person(effect, run.mask, run.affine, "fwe")


def with_vessels(seed: int) -> maps.Map:
    """Return a made-up contrast in a run in which every tenth voxel has slow noise of its own."""
    random = default_rng([seed, 1])
    events = blocks(random)
    series, moves = simulated(random, events, 2, 1.5)
    values = series[BRAIN].T
    values[:, ::10] += signal.lfilter([6], [1, -0.8], random.normal(size=values[:, ::10].shape), axis=0)
    return made_up_contrast(Run(values, BRAIN, AFFINE, TR, moves), events, seed)


def _one_region(seed: int) -> float:
    random, effects = default_rng(seed), []
    for run, design in (null_run(random, 0.3) for _ in range(2)):
        series = fitting.percent(run.values[:, blob(FACE_VOXEL)[BRAIN]].mean(axis=1, keepdims=True))
        effects.append(fitting.fit(design.matrix, series, design.weights(SIDES)))
    return float(fitting.Effect.mean_of(effects).p[0])


def _people(seed: int, sizes: tuple[int, int], correction: str = "fwe", ratio: float = 2) -> float:
    """Smooth maps whose spread differs between people, and is `ratio` times as large in the second group."""
    random, count = default_rng(seed), sum(sizes)
    second = np.arange(count) >= sizes[0]
    noise = ndimage.gaussian_filter(random.normal(size=(count, *SHAPE)), (0, 1, 1, 1))[:, BRAIN]
    values = noise * (random.lognormal(0, 0.3, count) * np.where(second, ratio, 1))[:, None]
    tested: Any = second - 0.5 if sizes[1] else np.ones(count)
    nuisance = np.ones((count, 1 if sizes[1] else 0))
    values += 3 * blob(FACE_VOXEL)[BRAIN] * bool(sizes[1])
    return float(maps.of_people(values, tested, nuisance, BRAIN, AFFINE, correction, 200, seed).p.min())


def _decoded(seed: int, nod: float = 0) -> float | None:
    random = default_rng(seed)
    runs = [null_run(random, nod) for _ in range(4)]
    patterns = [
        decoding.patterns_of(design, run.values - run.values.mean(axis=0), SIDES) for run, design in runs
    ]
    return decoding.decode(patterns, 200, seed).p


def _wandering_head(seed: int) -> float:
    return quality.motion_with_task(*null_run(default_rng(seed)), [[side] for side in SIDES])[1]


PLANTED = {"task_scans": task_scans}
COVERS = {"task_scans": "fmri_activation fmri_decoding fmri_quality fmri_region"}
NULLS = {
    "fmri_activation: one person, autocorrelated noise": _one_person,
    "fmri_activation: one person, motion that follows the task": partial(_one_person, nod=0.3),
    "fmri_activation: one person, scattered voxels with slow noise of their own": lambda seed: float(
        with_vessels(seed).p.min()
    ),
    "fmri_activation: 12 people of unequal variance": partial(_people, sizes=(12, 0)),
    "fmri_activation: 12 people, by clusters": partial(_people, sizes=(12, 0), correction="clusters"),
    "fmri_activation: 16 against 8 noisier people": partial(_people, sizes=(16, 8)),
    "fmri_activation: 16 against 6 much noisier people": partial(_people, sizes=(16, 6), ratio=3),
    "fmri_region: one person, motion that follows the task": _one_region,
    "fmri_decoding: autocorrelated noise, motion that follows the task": partial(_decoded, nod=0.3),
    "fmri_quality: a head that wanders": _wandering_head,
}
