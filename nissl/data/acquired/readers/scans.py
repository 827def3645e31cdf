"""T1-weighted, diffusion and PET images, in BIDS or in a plain folder."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nissl.data.acquired.acquisition import Acquisition, Claimed
from nissl.errors import InputError
from nissl.files.listing import is_placeholder, parsing, require_content
from nissl.files.text import sidecar_or_warning

SUFFIXES = (".nii", ".nii.gz", ".mgz")
_BY_BIDS_SUFFIX = {"T1w": "anatomy", "dwi": "diffusion", "pet": "pet"}
_COLUMNS = {"ses": "session", "acq": "acquisition", "trc": "tracer", "rec": "reconstruction", "run": "run"}
_T1 = re.compile(r"(?<![a-z])(t1(?!\d)|mprage|f?spgr|anat|struct|highres)")
_PET = re.compile(r"(?<![a-z])(pet|suvr?|fdg|pib)(?![a-z])")
_DERIVED = re.compile(
    r"atlas|label|mask|seg|parc|pve|prob|template|warp|map(?![a-z])"
    r"|(?<![a-z])(t2w?|flair|pdw?|ct|fa|md|gm|wm|csf)(?![a-z0-9])"
)
# SPM and CAT12 put such as smwp1 before the name of the scan that a map of grey matter came from.
_OF_TISSUE = re.compile(r"^(s\d*)?m?0?w?r?[pc][0-3](?=[A-Za-z]{3})|(?<![A-Za-z])(s\d*)?m0?wr?[pc][1-3]")
_PROCESSED = re.compile(r"(?i)derivatives/|_desc-|[_.](brain|bet|restore|biascorr|n4|defaced|eddy)[^/]*$")
_SUBJECT = re.compile(r"(?i)(?<![a-z0-9])(sub-[a-z0-9]+|(sub|subj|subject|participant)[-_ ]?\d+)")
_SMALLEST_BRAIN_MM, _COARSEST_T1_MM = 110, 2.1


@dataclass(frozen=True)
class Scan:
    """An image with its sidecars, the most specific last. `shape` is empty until it is downloaded."""

    file: Path
    shape: tuple[int, ...] = ()
    voxel_mm: tuple[float, ...] = ()
    sidecars: tuple[Path, ...] = ()
    gradients: tuple[Path, ...] = ()
    """Of a diffusion scan: its files of b-values and of directions."""

    def load(self) -> Any:
        """Return the image, read whole. It may show a face: mask it before it is drawn or saved."""
        import nibabel

        require_content(self.file)
        with parsing(self.file.name):
            image = nibabel.load(self.file)
            values = np.asarray(image.dataobj, dtype=np.float32).reshape(self.shape)
            return nibabel.Nifti1Image(values, image.affine)

    def stated(self) -> dict[str, Any]:
        present = [file for file in self.sidecars if not is_placeholder(file)]
        return {key: value for file in present for key, value in sidecar_or_warning(file, []).items()}


def claim(files: list[Path], root: Path) -> Claimed:
    found, images = Claimed(), [file for file in files if file.name.lower().endswith(SUFFIXES)]
    if not images:
        return found
    beside: dict[Path, list[Path]] = {}
    for file in sorted(files[0].parent.iterdir()) if len(files) == 1 else files:
        if re.search(r"(?i)\.json$|bvals?(\.txt)?$|bvecs?(\.txt)?$", file.name):
            beside.setdefault(file.parent, []).append(file)
    for image in images:
        try:
            found.acquisitions += _acquisitions(image, root, beside)
        except InputError as error:
            if _stem(image).rpartition("_")[2] in _BY_BIDS_SUFFIX:
                found.warnings.append(str(error))
                found.files.add(image)
    for each in found.acquisitions:
        found.files |= set(each.files) if each.is_certain else set()
    best = {each.kind: _rank(each) for each in sorted(found.acquisitions, key=_rank, reverse=True)}
    found.acquisitions = [each for each in found.acquisitions if _rank(each) == best[each.kind]]
    return found


def _rank(scan: Acquisition[Scan]) -> tuple[bool, ...]:
    """So that nobody counts twice, only one stage of a kind is kept: corrected diffusion, and otherwise the raw."""
    is_derived = bool(_PROCESSED.search(scan.name))
    is_later = not is_derived if scan.kind == "diffusion" else is_derived
    return not scan.is_certain, "sourcedata/" in scan.name, is_later, "_space-MNI" in scan.name


def _acquisitions(image: Path, root: Path, beside: dict[Path, list[Path]]) -> list[Acquisition[Scan]]:
    name, stem = image.relative_to(root).as_posix(), _stem(image)
    is_bids = stem.startswith("sub-") and any(part in ("anat", "dwi", "pet") for part in image.parts[-2:-1])
    kind = _BY_BIDS_SUFFIX.get(stem.rpartition("_")[2], "")
    if (not kind and (is_bids or _DERIVED.search(stem.lower()))) or "_part-phase" in stem:
        return []
    if _OF_TISSUE.search(stem):
        return []
    # Volumes are measured in a person's own space. A template is nobody's.
    if stem.startswith("tpl-") or (kind in ("", "anatomy") and re.search("(?i)mni|icbm", stem)):
        return []
    own = [
        file for folder in reversed(image.parents) for file in beside.get(folder, ()) if _applies(file, image)
    ]
    gradients = [[file for file in own if word in file.name.lower()][-1:] for word in ("bval", "bvec")]
    sidecars = tuple(file for file in own if file.suffix.lower() == ".json")
    scan = _with_header(Scan(image, sidecars=sidecars))
    is_named = bool(kind := kind or _kind_of(scan, name.lower(), all(gradients)))
    if not is_named and not _could_be_t1(scan):
        return []
    if kind == "diffusion":
        scan = replace(scan, gradients=(*gradients[0], *gradients[1]))
    entities = dict(re.findall(r"(?:^|_)([a-z]+)-([^_]+)", stem))
    subject = _SUBJECT.search(name)
    volumes = f", {scan.shape[3]} volumes" if scan.shape[3:] else ""
    return [
        Acquisition(
            kind or "anatomy",
            name,
            scan,
            summary=f"voxels of {' × '.join(f'{each:.2g}' for each in scan.voxel_mm)} mm{volumes}"
            if scan.shape
            else "",
            subject=subject[0] if subject else "",
            columns={column: entities[key] for key, column in _COLUMNS.items() if key in entities},
            files=[image, *(file for file in (*sidecars, *scan.gradients) if file.is_relative_to(root))],
            is_certain=is_named,
        )
    ]


def _kind_of(scan: Scan, path: str, has_gradients: bool) -> str:
    if has_gradients and len(scan.shape) == 4:
        return "diffusion"
    if _PET.search(path) or {"TracerName", "TracerRadionuclide"} & set(scan.stated()):
        return "anatomy" if _T1.search(scan.file.name.lower()) else "pet"
    return "anatomy" if len(scan.shape) == 3 and _T1.search(path) else ""


def _could_be_t1(scan: Scan) -> bool:
    sizes = np.array(scan.voxel_mm)
    return bool(
        len(scan.shape) == 3
        and sizes.max() < _COARSEST_T1_MM
        and (sizes * scan.shape).min() > _SMALLEST_BRAIN_MM
    )


def _with_header(scan: Scan) -> Scan:
    import nibabel

    if is_placeholder(scan.file):
        return scan
    with parsing(scan.file.name):
        image = nibabel.load(scan.file)
        shape, sizes = tuple(map(int, image.shape)), np.linalg.norm(image.affine[:3, :3], axis=0)
    if not 3 <= len(shape := shape[:3] if set(shape[3:]) == {1} else shape) <= 4:
        raise InputError(f"{scan.file.name} is no volume, nor a series of them.")
    return replace(scan, shape=shape, voxel_mm=tuple(map(float, sizes)))


def _applies(file: Path, image: Path) -> bool:
    """Return whether a sidecar is the image's: by its name, as BIDS inherits it, or as FSL's bvals in its folder."""
    parts, own = file.name.partition(".")[0].split("_"), _stem(image).split("_")
    if file.parent == image.parent:
        if re.fullmatch(r"(?i)bv(al|ec)s?", parts[-1]):
            return set(parts[:-1]) <= set(own)
        if file.stem == _stem(image):
            return True
    return parts[-1] == own[-1] and own[-1] in _BY_BIDS_SUFFIX and set(parts) <= set(own)


def _stem(image: Path) -> str:
    return re.sub(r"(?i)\.(nii|mgz)(\.gz)?$", "", image.name)
