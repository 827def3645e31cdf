"""The library that analyses import: readers, profile, statistics, findings and figures.

Names load on first use, so that the front doors can import this package without the numerical stack.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nissl import figures, stats, verdicts
    from nissl.aligned import Aligned, select_trials
    from nissl.cohort import select_subjects
    from nissl.data.dataset import Dataset
    from nissl.data.describe import describe
    from nissl.data.opening import open_source as open
    from nissl.output import caveat, exclude, note, progress, record, save_figure, save_table
    from nissl.readings import CohortSpectra, resting_spectra

__all__ = [
    "Aligned",
    "CohortSpectra",
    "Dataset",
    "caveat",
    "describe",
    "exclude",
    "figures",
    "note",
    "open",
    "progress",
    "record",
    "resting_spectra",
    "save_figure",
    "save_table",
    "select_subjects",
    "select_trials",
    "stats",
    "verdicts",
]

_HOMES = {
    "Aligned": "aligned",
    "CohortSpectra": "readings",
    "Dataset": "data.dataset",
    "open": "data.opening",
    "describe": "data.describe",
    "resting_spectra": "readings",
    "select_subjects": "cohort",
    "select_trials": "aligned",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"nissl has no {name!r}; it offers {', '.join(__all__)}")
    if name in ("figures", "stats", "verdicts"):
        return import_module(f"nissl.{name}")
    home = import_module(f"nissl.{_HOMES.get(name, 'output')}")
    return getattr(home, "open_source" if name == "open" else name)
