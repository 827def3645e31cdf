"""The library that analyses import. docs/library.md lists the names that stay the same from release to release.

Names load on first use, so that the front doors can import this package without the numerical stack.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nissl import figures, stats
    from nissl.data.dataset import Dataset
    from nissl.data.describe import describe
    from nissl.data.opening import open_source as open
    from nissl.designs import verdicts
    from nissl.designs.handed import analyse, hand_on
    from nissl.eeg.cohort import select_subjects
    from nissl.eeg.measuring import CohortSpectra, resting_spectra
    from nissl.errors import Ambiguous, InputError
    from nissl.figures.saving import save_figure
    from nissl.files.zips import unpack as unzip
    from nissl.findings import Preview, Statement
    from nissl.output import caveat, exclude, method, note, progress, record, save_table
    from nissl.phrases import evidence
    from nissl.selection.columns import column_for
    from nissl.selection.rows import select
    from nissl.spikes.aligned import Aligned, select_trials

__all__ = [
    "Aligned",
    "Ambiguous",
    "CohortSpectra",
    "Dataset",
    "InputError",
    "Preview",
    "Statement",
    "analyse",
    "caveat",
    "column_for",
    "describe",
    "evidence",
    "exclude",
    "figures",
    "hand_on",
    "method",
    "note",
    "open",
    "progress",
    "record",
    "resting_spectra",
    "save_figure",
    "save_table",
    "select",
    "select_subjects",
    "select_trials",
    "stats",
    "unzip",
    "verdicts",
]

HOMES = {
    "Aligned": "nissl.spikes.aligned.Aligned",
    "Ambiguous": "nissl.errors.Ambiguous",
    "CohortSpectra": "nissl.eeg.measuring.CohortSpectra",
    "Dataset": "nissl.data.dataset.Dataset",
    "InputError": "nissl.errors.InputError",
    "Preview": "nissl.findings.Preview",
    # Not imported above: it needs the agents, which nothing in the library may import.
    "Replay": "nissl.agents.execution.replay.Replay",
    "Statement": "nissl.findings.Statement",
    "analyse": "nissl.designs.handed.analyse",
    "caveat": "nissl.output.caveat",
    "column_for": "nissl.selection.columns.column_for",
    "describe": "nissl.data.describe.describe",
    "evidence": "nissl.phrases.evidence",
    "exclude": "nissl.output.exclude",
    "hand_on": "nissl.designs.handed.hand_on",
    "method": "nissl.output.method",
    "note": "nissl.output.note",
    "open": "nissl.data.opening.open_source",
    "progress": "nissl.output.progress",
    "record": "nissl.output.record",
    "resting_spectra": "nissl.eeg.measuring.resting_spectra",
    "save_figure": "nissl.figures.saving.save_figure",
    "save_table": "nissl.output.save_table",
    "select": "nissl.selection.rows.select",
    "select_subjects": "nissl.eeg.cohort.select_subjects",
    "select_trials": "nissl.spikes.aligned.select_trials",
    "unzip": "nissl.files.zips.unpack",
    "verdicts": "nissl.designs.verdicts",
}


def __getattr__(name: str) -> object:
    if name in ("archives", "figures", "model_cache", "parameters", "roles", "stats"):
        return import_module(f"nissl.{name}")
    if name not in HOMES:
        raise AttributeError(f"nissl has no {name!r}; it offers {', '.join(__all__)}")
    module, _, attribute = HOMES[name].rpartition(".")
    return getattr(__import__(module, fromlist=[attribute]), attribute)
