"""The files in which a target can be moved. Each module has `sheets(file, target)` and `rewrite(file, changes)`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

_FORMATS = {
    "delimited": ".csv .tsv .tab .txt",
    "workbooks": ".xlsx .xlsm",
    "parquet": ".parquet .pq .pqt",
    "nwb": ".nwb",
    "edf": ".edf .bdf",
    "brainvision": ".vmrk",
    "fif": ".fif",
    "arrays": ".npy .npz",
    "matlab": ".mat",
    "eeglab": ".set",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _FORMATS.items() for suffix in suffixes.split()}


def is_known(file: Path) -> bool:
    return file.suffix.lower() in _BY_SUFFIX


def is_table(file: Path) -> bool:
    """Return whether a file holds nothing but rows, so that moving all of its columns moves all of it."""
    return _BY_SUFFIX.get(file.suffix.lower()) in ("delimited", "workbooks", "parquet")


def is_read_whole(file: Path) -> bool:
    """Return whether a file must be read to its end to learn which columns it has."""
    return _BY_SUFFIX.get(file.suffix.lower()) in ("matlab", "eeglab")


def of(file: Path) -> ModuleType:
    return import_module(f"{__name__}.{_BY_SUFFIX[file.suffix.lower()]}")
