"""Simulated regional BOLD series, FreeSurfer tables, PET curves and tract profiles."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from scipy import ndimage
from scipy.signal import lfilter

from nissl.arrays import Floats
from nissl.benchmarks.recipes.acquired.studies import as_measured, drawn, least_p
from nissl.data.acquired.readers.regional.curves import Curves
from nissl.data.acquired.readers.regional.series import Series
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.mri import runs
from nissl.mri.images import grids
from nissl.mri.regional import kinetics
from nissl.mri.rest import edges, scans
from nissl.mri.rest.cleaning import Cleaning
from nissl.mri.task import maps

NODES = [f"{side}{name}" for side in "LR" for name in ("PCC", "Hip", "Amy", "Thal", "Insula", "Putamen")]
STRUCTURES = {"Hippocampus": 4200, "Amygdala": 1600, "Thalamus": 7500, "Caudate": 3600, "Putamen": 5200}
CORTEX = ("entorhinal", "precuneus", "insula", "precentral", "superiorfrontal", "lingual", "fusiform")
PLACES = {"back": (0, -52, 18), "front": (0, 36, 10), "west": (-24, -12, 26), "east": (24, -12, 26)}
_SHAPE, _AFFINE = (9, 15, 6), np.array([[8.0, 0, 0, -32], [0, 8, 0, -68], [0, 0, 8, 2], [0, 0, 0, 1]])
BINDING = {"putamen": 3.0, "thalamus": 1.0, "frontal": 0.4}


def slow_noise(random: Generator, volumes: int, count: int) -> Floats:
    """Return series of unit variance, each with an autocorrelation of its own between 0.5 and 0.9."""
    memories = random.uniform(0.5, 0.9, count)
    noise = [
        lfilter([np.sqrt(1 - each**2)], [1, -each], random.normal(size=volumes + 50)) for each in memories
    ]
    return np.array(noise).T[50:]


def people_in(folder: Path, random: Generator, count: int, **columns: Any) -> pd.DataFrame:
    people = pd.DataFrame({"participant_id": [f"sub-{at + 1:02}" for at in range(count)]})
    people = people.assign(diagnosis=["control", "patient"] * (count // 2), **columns)
    people = people.assign(age=random.uniform(50, 80, count).round(1))
    folder.mkdir(parents=True, exist_ok=True)
    people.to_csv(folder / "participants.tsv", sep="\t", index=False)
    return people


def _moved(random: Generator, values: Floats, restless: float) -> tuple[Floats, pd.DataFrame]:
    """Return series and their confounds. Motion adds a signal to all, of which its parameters explain only a part."""
    size = random.uniform(0.5, 1.5) * restless
    moves, tissue = size * slow_noise(random, len(values), 6), slow_noise(random, len(values), 1)
    confounds = pd.DataFrame(moves * np.repeat([0.03, 0.0006], 3), columns=runs.MOTION).assign(csf=tissue)
    return values + moves[:, :1] + tissue + 0.3 * size * slow_noise(random, len(values), 1), confounds


def resting_series(
    folder: Path,
    seed: int = 0,
    count: int = 16,
    coupling: float = 2,
    restless: float = 1,
    volumes: int = 150,
) -> Path:
    """The two PCCs share a signal in controls only. Patients move `restless` times as much."""
    random = default_rng(seed)
    for name, diagnosis, _ in people_in(folder, random, count).itertuples(index=False):
        values = slow_noise(random, volumes, len(NODES))
        values[:, [0, 6]] += coupling * (diagnosis == "control") * slow_noise(random, volumes, 1)
        values, confounds = _moved(random, values, restless if diagnosis == "patient" else 1)
        stem = folder / name / "func" / f"{name}_task-rest"
        stem.parent.mkdir(parents=True)
        pd.DataFrame(100 + values, columns=NODES).round(3).to_csv(
            f"{stem}_timeseries.tsv", sep="\t", index=False
        )
        Path(f"{stem}_timeseries.json").write_text('{"RepetitionTime": 2}')
        confounds.round(7).to_csv(f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False)
    return folder


def resting_scans(folder: Path, seed: int = 0, count: int = 16, coupling: float = 1.5) -> Path:
    """Write fMRIPrep's derivatives and an atlas of `PLACES`. In controls, its first two share a signal."""
    random, volumes = default_rng(seed), 100
    people = people_in(folder, random, count)
    (folder / "task-rest_bold.json").write_text('{"RepetitionTime": 2}')
    places = grids.moved(_AFFINE, np.indices(_SHAPE).reshape(3, -1).T)
    spheres = [(np.linalg.norm(places - each, axis=1) <= 9).reshape(_SHAPE) for each in PLACES.values()]
    labels = sum(at * each for at, each in enumerate(spheres, 1))
    grids.image_of(np.asarray(labels, np.int16), _AFFINE).to_filename(folder / "atlas.nii.gz")
    pd.DataFrame({"index": range(1, 5), "name": list(PLACES)}).to_csv(
        folder / "atlas.tsv", sep="\t", index=False
    )
    for name, diagnosis, _ in people.itertuples(index=False):
        noise = lfilter([0.7], [1, -0.7], random.normal(size=(*_SHAPE, volumes + 20)))[..., 20:]
        moves = slow_noise(random, volumes, 6)
        noise += moves[:, 0]
        noise[spheres[0] | spheres[1]] += (
            coupling * (diagnosis == "control") * slow_noise(random, volumes, 1)[:, 0]
        )
        stem = folder / "derivatives" / "fmriprep" / name / "func" / f"{name}_task-rest"
        stem.parent.mkdir(parents=True)
        confounds = pd.DataFrame(moves * np.repeat([0.03, 0.0006], 3), columns=runs.MOTION)
        confounds.to_csv(f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False)
        placed = f"{stem}_space-MNI152NLin2009cAsym"
        grids.image_of((1000 + 5 * noise).astype(np.float32), _AFFINE).to_filename(
            f"{placed}_desc-preproc_bold.nii"
        )
        grids.image_of(np.ones(_SHAPE, np.uint8), _AFFINE).to_filename(f"{placed}_desc-brain_mask.nii.gz")
    return folder


def freesurfer_tables(folder: Path, seed: int = 0, loss: float = 0.15, heads: float = 1) -> Path:
    """Patients lack the share `loss` of hippocampus and entorhinal cortex, and their heads are `heads` as large."""
    random, count = default_rng(seed), 40
    people = people_in(folder, random, count, site=random.choice(["north", "south"], count))
    is_patient, ids = (people["diagnosis"] == "patient").to_numpy(), people["participant_id"]
    head = random.normal(1, 0.08, count) * np.where(is_patient, heads, 1)
    volumes = {
        f"{side}-{name}": size
        * (head + random.normal(0, 0.05, count))
        * (1 - loss * is_patient * (name == "Hippocampus"))
        for side in ("Left", "Right")
        for name, size in STRUCTURES.items()
    }
    table = pd.DataFrame({"Measure:volume": ids, **volumes, "EstimatedTotalIntraCranialVol": 1.5e6 * head})
    table.round(1).to_csv(folder / "aseg.tsv", sep="\t", index=False)
    thickness = {
        f"{side}_{name}_thickness": random.normal(2.6, 0.12, count)
        * (1 - loss * is_patient * (name == "entorhinal"))
        for side in ("lh", "rh")
        for name in CORTEX
    }
    for side in ("lh", "rh"):
        own = {name: values for name, values in thickness.items() if name.startswith(side)}
        table = pd.DataFrame({f"{side}.aparc.thickness": ids, **own})
        table.round(3).to_csv(folder / f"{side}.thickness.tsv", sep="\t", index=False)
    return folder


def curves_of(random: Generator, loss: float, noise: float) -> pd.DataFrame:
    """Return one-tissue curves with the potentials of `BINDING`, less the share `loss` of the putamen's."""
    step, ends = 1 / 60, np.cumsum(np.repeat([0.5, 1, 3, 5], [6, 3, 3, 15]))
    starts, times = np.r_[0, ends[:-1]], np.arange(0, ends[-1], step)
    plasma = 100 * times * np.exp(-2 * times) + 3 * np.exp(-0.02 * times) * (1 - np.exp(-2 * times))
    table = {"frame_start": 60 * starts, "frame_end": 60 * ends}
    for region, binding in (BINDING | {"cerebellum": 0}).items():
        binding *= 1 - loss * (region == "putamen")
        binding *= 1 + 4 * noise * random.normal()
        curve = lfilter([0.1 * step], [1, -np.exp(-0.3 / (1 + binding) * step)], plasma)
        frames = np.array(
            [curve[(times >= a) & (times < b)].mean() for a, b in zip(starts, ends, strict=True)]
        )
        table[region] = frames * random.normal(1, noise, len(frames))
    return pd.DataFrame(table)


def pet_curves(folder: Path, seed: int = 0, loss: float = 0.3, noise: float = 0.02) -> Path:
    """Patients lack the share `loss` of the putamen's binding."""
    random = default_rng(seed)
    for name, diagnosis, _ in people_in(folder, random, 12).itertuples(index=False):
        table = curves_of(random, loss if diagnosis == "patient" else 0, noise)
        table.round(4).to_csv(folder / f"{name}_tacs.tsv", sep="\t", index=False)
    return folder


def tract_profiles(folder: Path, seed: int = 0, dip: float = 0.1) -> Path:
    """Patients' FA is lower by `dip` at nodes 4 to 6 of the left arcuate."""
    random, nodes, rows = default_rng(seed), np.arange(12), []
    for name, diagnosis, _ in people_in(folder, random, 16).itertuples(index=False):
        for tract in ("Left Arcuate", "Right Arcuate"):
            fa = 0.45 + 0.1 * np.sin(nodes / 4) + 0.02 * slow_noise(random, len(nodes), 1)[:, 0]
            fa[4:7] -= dip if (diagnosis, tract) == ("patient", "Left Arcuate") else 0
            md = random.normal(0.8, 0.02, len(nodes))
            rows.append(
                pd.DataFrame({"subjectID": name, "tractID": tract, "nodeID": nodes, "fa": fa, "md": md})
            )
    pd.concat(rows).to_csv(folder / "nodes.csv", index=False)
    return folder


def _one_person(seed: int, band: tuple[float, float] | None) -> float:
    values = slow_noise(default_rng(seed), 200, 10)
    series = Series(pd.DataFrame, confounds=pd.DataFrame(values[:, 2:]), tr=2, has_own_confounds=True)
    found = edges.connectivity(*Cleaning(band).apply(values[:, :2], series))
    return float(edges.within_person(found.z[:1, 1:], found.degrees[:1, 1:])["p"].iloc[0])


def _one_seed_map(seed: int) -> float:
    values = slow_noise(default_rng(seed), 150, 506).astype(np.float32)
    confounds = pd.DataFrame(values[:, 500:], columns=runs.MOTION)
    run = runs.Run(values[:, :500], np.ones((10, 10, 5), bool), _AFFINE, 2, confounds)
    return float(scans.of_person([scans.seed_map(run, np.arange(500) == 0, Cleaning())]).p.min())


@cache
def _network(number: int, is_restless: bool) -> tuple[Floats, float]:
    """Return one person's z on each edge, and their mean displacement."""
    random = default_rng([number, 1])
    values, confounds = _moved(random, slow_noise(random, 150, len(NODES)), 1.6 if is_restless else 1)
    z = edges.connectivity(*Cleaning().apply(values, Series(pd.DataFrame, confounds=confounds, tr=2))).z
    return z[np.triu_indices(len(NODES), 1)], float(np.nanmean(runs.displacement(confounds)))


def _all_edges(seed: int) -> float | None:
    """As in the recipe, only the strongest edges get a model, and all count in the correction."""
    sizes = 10, 10
    z = np.array(drawn(seed, lambda number, _: _network(number, False)[0], sizes, 300), float)
    frame = pd.DataFrame(z).add_prefix("edge ")
    design = analysing.prepare(as_measured(frame[["edge 0"]], sizes), DesignParameters(target="group")).design
    kept = frame.iloc[:, np.argsort(-edges.effects(design, z))[:2]]
    return least_p(replace(as_measured(kept, sizes), untested=frame.shape[1] - kept.shape[1]))


def _restless_group(seed: int) -> float | None:
    rows = [{"mean": z.mean(), "motion": motion} for z, motion in drawn(seed, _network, (10, 10), 300)]
    return least_p(as_measured(pd.DataFrame(rows), (10, 10), "motion"), covariates=["motion"])


@cache
def _seed_map(number: int, is_restless: bool) -> scans.SeedMap:
    random = default_rng([number, 2])
    smooth = ndimage.gaussian_filter(slow_noise(random, 150, 320).reshape(-1, 8, 8, 5), (0, 0.5, 0.5, 0.5))
    values, confounds = _moved(random, 2 * smooth.reshape(150, -1), 1.6 if is_restless else 1)
    run = runs.Run(values.astype(np.float32), np.ones((8, 8, 5), bool), _AFFINE, 2, confounds)
    return scans.seed_map(run, np.arange(320) == 0, Cleaning())


def _group_seed_map(seed: int, sizes: tuple[int, int], is_restless: bool) -> float:
    people = drawn(seed, lambda number, is_second: _seed_map(number, is_second and is_restless), sizes, 200)
    nuisance = np.array([[1, each.motion] if is_restless else [1] for each in people], float)
    z, tested = np.array([each.z for each in people]), np.repeat([0.5, -0.5], sizes)
    return float(maps.of_people(z, tested, nuisance, people[0].mask, _AFFINE, "fwe", 200, seed).p.min())


def _larger_heads(seed: int) -> float | None:
    random, sizes = default_rng(seed), (20, 20)
    head = random.normal(1, 0.08, sum(sizes)) * np.repeat([1, 1.1], sizes)
    volumes = {
        f"{side}-{name}": size * (head + random.normal(0, 0.05, len(head)))
        for side in ("Left", "Right")
        for name, size in STRUCTURES.items()
    }
    return least_p(
        as_measured(pd.DataFrame(volumes).assign(eTIV=1.5e6 * head), sizes, "eTIV"), covariates=["eTIV"]
    )


@cache
def _binding(number: int) -> Floats:
    table = curves_of(default_rng([number, 3]), 0, 0.02)
    starts, ends = table[["frame_start", "frame_end"]].to_numpy().T / 60
    curves = Curves(table, (starts + ends) / 2, ends - starts)
    return kinetics.srtm(curves, table[[*BINDING]].to_numpy(), table["cerebellum"].to_numpy())


def _noisy_curves(seed: int) -> float | None:
    rows = drawn(seed, lambda number, _: _binding(number), (6, 6), 100)
    return least_p(as_measured(pd.DataFrame(rows, columns=[*BINDING]), (6, 6)))


def _alike_nodes(seed: int) -> float | None:
    fa = 0.45 + 0.02 * slow_noise(default_rng(seed), 30, 24).T
    return least_p(as_measured(pd.DataFrame(fa).add_prefix("node "), (14, 10)))


PLANTED = {
    "resting_series": resting_series,
    "freesurfer_tables": freesurfer_tables,
    "pet_curves": pet_curves,
    "tract_profiles": tract_profiles,
    "resting_scans": resting_scans,
}
COVERS = {
    "resting_series": "resting_connectivity",
    "freesurfer_tables": "regional_measures",
    "resting_scans": "atlas_connectivity seed_connectivity",
    "pet_curves": "pet_binding",
    "tract_profiles": "tract_profile",
}
NULLS = {
    "resting_connectivity: one person's autocorrelated series": partial(_one_person, band=None),
    "resting_connectivity: the same, band-passed": partial(_one_person, band=(0.01, 0.1)),
    "seed_connectivity: one person's autocorrelated voxels": _one_seed_map,
    "seed_connectivity: 16 against 8 people": partial(_group_seed_map, sizes=(16, 8), is_restless=False),
    "seed_connectivity: one group moves more, adjusted for motion": partial(
        _group_seed_map, sizes=(12, 12), is_restless=True
    ),
    "resting_connectivity: the strongest of 66 edges between groups": _all_edges,
    "resting_connectivity: one group moves more, adjusted for motion": _restless_group,
    "regional_measures: one group has larger heads, adjusted for eTIV": _larger_heads,
    "pet_binding: noisy curves": _noisy_curves,
    "tract_profile: 30 autocorrelated nodes, 14 against 10 people": _alike_nodes,
}
