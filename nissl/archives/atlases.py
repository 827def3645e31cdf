"""The standard atlases of the human brain: where they are published, and fetching them. Nothing here opens one."""

import hashlib
import os
import re
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from nissl.archives.web import Connection, RetryPolicy
from nissl.errors import InputError, NisslError
from nissl.files.atomic import replacing
from nissl.phrases import listed

VARIABLE = "NISSL_ATLASES"
_MOST_BYTES = 200_000_000
_RETRIES = RetryPolicy(timeout=15, attempts=3)
_CBIG = (
    "https://raw.githubusercontent.com/ThomasYeoLab/CBIG/v0.14.3-Update_Yeo2011_Schaefer2018_labelname/"
    "stable_projects/brain_parcellation/Schaefer2018_LocalGlobal/Parcellations/MNI"
)


class Standard(NamedTuple):
    """`urls` are those that nilearn uses. An atlas with none comes with nilearn. `regions` counts its names."""

    name: str
    cite: str
    credit: str
    regions: int
    urls: tuple[str, ...] = ()

    def files(self, shelf: Path) -> list[Path]:
        return [shelf / url.rpartition("/")[2] for url in self.urls]


def _schaefer(parcels: int) -> Standard:
    stem = f"{_CBIG}/Schaefer2018_{parcels}Parcels_7Networks_order"
    urls = (f"{stem}_FSLMNI152_2mm.nii.gz", f"{stem}.txt")
    return Standard(
        f"Schaefer {parcels}", "schaefer2018", "Schaefer et al., 2018; MIT licence", parcels, urls
    )


STANDARD = (
    *map(_schaefer, (100, 200, 400)),
    Standard(
        "Harvard-Oxford",
        "desikan2006harvard",
        "Harvard Center for Morphometric Analysis, through FSL; FSL's licence",
        2 * 48 + 21 - 2,  # The two cortices of the subcortical atlas are left out.
        ("https://www.nitrc.org/frs/download.php/9902/HarvardOxford.tgz",),
    ),
    Standard(
        "AAL",
        "tzourio2002",
        "Tzourio-Mazoyer et al., 2002",
        116,
        ("https://www.gin.cnrs.fr/AAL_files/aal_for_SPM12.tar.gz",),
    ),
    Standard("Dosenbach", "dosenbach2010", "Dosenbach et al., 2010", 160),
)


def standard(name: str) -> Standard | None:
    """Return the atlas of this name, however it is spaced. "Schaefer" alone is the one of 100 parcels."""

    def bare(text: str) -> str:
        return re.sub(r"[\W_]|atlas|parcels", "", text.casefold())

    return next(
        (each for each in STANDARD if bare(name) in (bare(each.name), bare(each.name.split()[0]))), None
    )


def folder(home: Path | None = None) -> Path:
    home = home or Path(os.environ.get("NISSL_HOME") or "~/.nissl")
    return Path(os.environ.get(VARIABLE) or home / "atlases").expanduser().resolve()


def how_to_supply(atlas: Standard) -> str:
    return (
        f"Download {listed(atlas.urls)} into the folder atlases of NISSL_HOME. Or put an atlas in MNI space "
        "beside the data: a NIfTI image of labels, and a table with the columns index and name."
    )


def fetch(atlas: Standard, shelf: Path, mirror: str = "") -> None:
    """Download those of the atlas's files that `shelf` lacks. A `mirror` serves them under the same names."""
    for url, file in zip(atlas.urls, atlas.files(shelf), strict=True):
        try:
            if not file.is_file():
                _download(f"{mirror.rstrip('/')}/{file.name}" if mirror else url, file)
        except NisslError as error:
            raise InputError(
                f"The {atlas.name} atlas could not be fetched. {error} {how_to_supply(atlas)}"
            ) from None
        require_unchanged(file)


def require_unchanged(file: Path) -> None:
    """Pin a file's SHA-256 beside it at its first use, and from then on raise InputError if it has another."""
    pin, digest = file.with_name(f"{file.name}.sha256"), hashlib.sha256(file.read_bytes()).hexdigest()
    if not pin.is_file():
        # A sandbox or a shared folder is read-only.
        with suppress(OSError, NisslError), replacing(pin) as draft:
            draft.write_text(f"{digest}  {file.name}\n", encoding="utf-8")
    elif pin.read_bytes().split()[:1] != [digest.encode()]:
        raise InputError(
            f"{file.name} has changed since its first use, so its regions may not be those of earlier answers. In "
            f"the folder atlases of NISSL_HOME, delete it to fetch it again, or delete {pin.name} to accept it."
        )


def _download(url: str, file: Path) -> None:
    host, content = urlsplit(url).hostname or url, bytearray()
    with (
        Connection(host, url, _RETRIES) as connection,
        closing(connection.get(url, stream=True, headers={"Accept-Encoding": "identity"})) as response,
    ):
        if response.status_code != 200:
            raise NisslError(f"{host} did not send {file.name} (HTTP {response.status_code}).")
        while len(content) <= _MOST_BYTES and (piece := connection.read(response, 1 << 20)):
            content += piece
    # A proxy's sign-in page also comes with status 200, and would be kept for good.
    start = b"1\t" if file.suffix == ".txt" else b"\x1f\x8b"
    if not content.startswith(start) or len(content) > _MOST_BYTES:
        raise NisslError(f"What {host} sent is not {file.name}.")
    with replacing(file) as draft:
        draft.write_bytes(content)
