"""Reads the standard atlases as their makers publish them. Each gives labels, an affine and the labels' names."""

import gzip
import re
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.archives import atlases
from nissl.errors import InputError
from nissl.mri.images import grids, template

Labelled = tuple[NDArray[Any], NDArray[Any], dict[int, str]]
_SPHERE_MM, _MNI_SHAPE = 5, (91, 109, 91)
_SIDES = {-1: re.compile(r"^(LH_|Left )|_L$"), 1: re.compile(r"^(RH_|Right )|_R$")}


def read(atlas: atlases.Standard) -> Labelled:
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    files = atlas.files(atlases.folder())
    if not all(file.is_file() for file in files):
        raise InputError(f"The {atlas.name} atlas is not on this machine. {atlases.how_to_supply(atlas)}")
    for file in files:
        atlases.require_unchanged(file)
    readers: dict[str, Callable[..., Labelled]] = {
        "Schaefer": _schaefer,
        "Harvard-Oxford": _harvard_oxford,
        "AAL": _aal,
        "Dosenbach": _dosenbach,
    }
    damage = (OSError, EOFError, KeyError, ValueError, SyntaxError, zlib.error, tarfile.TarError)
    try:
        found = readers[atlas.name.split()[0]](*files)
    except (*damage, HeaderDataError, WrapStructError):
        fault = "it is damaged"
    else:
        if not (fault := _fault(atlas, *found) if files else ""):
            return found
    raise InputError(
        f"This machine's copy of the {atlas.name} atlas is not the published one: {fault}. Delete its files, with "
        f"those that end in .sha256. {atlases.how_to_supply(atlas)}"
    )


def _fault(atlas: atlases.Standard, labels: NDArray[Any], affine: NDArray[Any], names: dict[int, str]) -> str:
    """Say how an atlas differs from what its makers describe. They publish no checksums that Nissl knows."""
    voxels = np.argwhere(labels)
    places, own = grids.moved(affine, voxels), labels[*voxels.T]
    if labels.shape != _MNI_SHAPE or not np.allclose(grids.voxel_mm(affine), 2, atol=0.01):
        return "it is not on the MNI grid of 2 mm"
    if len(names) != atlas.regions:
        return f"it names {len(names)} regions, not {atlas.regions}"
    held = set(np.unique(own).tolist())
    # A small region may be the likeliest nowhere.
    if not held <= set(names) or len(held) < 0.95 * len(names):
        return "its image and its list have different regions"
    if np.abs(places.mean(axis=0) - [0, -20, 15]).max() > 20:
        return "it does not lie in the MNI brain"
    for sign, side in _SIDES.items():
        x = places[np.isin(own, [label for label, name in names.items() if side.search(name)]), 0]
        if len(x) and np.mean(sign * x > 0) < 0.8:
            return "its left and right are mixed up"
    return ""


def _schaefer(image: Path, table: Path) -> Labelled:
    rows = [line.split() for line in table.read_text().splitlines() if line.strip()]
    return *_labels(image.read_bytes()), {int(row[0]): row[1].removeprefix("7Networks_") for row in rows}


def _harvard_oxford(packed: Path) -> Labelled:
    """Return the cortical and the subcortical atlas as one, in which the cortex has the last word."""
    images = [f"HarvardOxford-{part}-maxprob-thr25-2mm.nii.gz" for part in ("cortl", "sub")]
    lists = [f"HarvardOxford-{part}.xml" for part in ("Cortical-Lateralized", "Subcortical")]
    held = _members(packed, [*images, *lists])
    (cortex, affine), (deep, _) = (_labels(held[name]) for name in images)
    names, deep_names = (
        {int(each.attrib["index"]) + 1: (each.text or "").strip() for each in _entries(held[name])}
        for name in lists
    )
    first = max(names)
    deep_names = {label: name for label, name in deep_names.items() if not name.endswith("Cerebral Cortex")}
    labels = np.where(cortex > 0, cortex, np.where(np.isin(deep, list(deep_names)), deep + first, 0))
    return labels, affine, names | {label + first: name for label, name in deep_names.items()}


def _aal(packed: Path) -> Labelled:
    held = _members(packed, ["AAL.nii", "AAL.xml"])
    names = {int(each.findtext("index", "")): each.findtext("name", "") for each in _entries(held["AAL.xml"])}
    return *_labels(held["AAL.nii"]), names


def _dosenbach() -> Labelled:
    from scipy.spatial import KDTree

    table, own = pd.read_csv(template.shipped("dosenbach_2010.csv")), template.template(2)
    points = grids.moved(own.affine, np.indices(own.brain.shape).reshape(3, -1).T)
    distance, nearest = KDTree(table[["x", "y", "z"]]).query(points, distance_upper_bound=_SPHERE_MM)
    labels = np.where(np.isfinite(distance), nearest + 1, 0).reshape(own.brain.shape)
    names = [f"{row.network} {row.name} {row.number}" for row in table.itertuples()]
    return labels, own.affine, dict(enumerate(names, 1))


def _labels(content: bytes) -> tuple[NDArray[Any], NDArray[Any]]:
    import nibabel

    image = nibabel.Nifti1Image.from_bytes(
        gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
    )
    return np.rint(image.get_fdata()).astype(np.int32).reshape(image.shape[:3]), image.affine


def _entries(content: bytes) -> list[ElementTree.Element]:
    return list(ElementTree.fromstring(content).iter("label"))


def _members(packed: Path, names: list[str]) -> dict[str, bytes]:
    with tarfile.open(packed) as archive:
        return {
            name: content.read()
            for member in archive
            if (name := Path(member.name).name) in names and (content := archive.extractfile(member))
        }
