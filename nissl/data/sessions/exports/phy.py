"""A Phy or Kilosort output folder as a session. `params.py` is read as text, never run."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.data.sessions.curation import noise_units
from nissl.data.sessions.exports.folders import FolderSession, load_array
from nissl.data.sessions.nwb.session import Contents
from nissl.data.sessions.series import Series
from nissl.errors import InputError
from nissl.files.listing import require_content
from nissl.phrases import counted
from nissl.tables.table import Meaning, Table

TIMES, CLUSTERS = "spike_times.npy", ("spike_clusters.npy", "spike_templates.npy")
# Phy keeps the current labels in the first two. cluster_info.tsv is a summary, which can be older.
_FIRST = ("cluster_group.tsv", "cluster_groups.csv")


def _separator(file: Path) -> str:
    """Tell by the header, since older versions of Phy write tabs into a .csv."""
    with file.open("rb") as stream:
        return "\t" if b"\t" in stream.readline() else ","


@dataclass(frozen=True)
class PhySession(FolderSession):
    @cached_property
    def contents(self) -> Contents:
        samples, clusters = self._arrays()
        ids, counts = np.unique(clusters, return_counts=True)
        labels = self._labels().reindex(ids.astype(np.int64))
        noise = noise_units(labels)
        column = next((name for name in ("group", "KSLabel") if name in labels and labels[name].count()), "")
        quality = labels[column] if column else pd.Series(index=labels.index, dtype="str")
        quality = quality.astype("str").str.strip().str.casefold().fillna("unsorted").mask(noise, "noise")
        source = {"group": "label given in Phy", "KSLabel": "label given by Kilosort"}.get(column, "")
        frame = pd.DataFrame({"quality": quality, "n_spikes": counts})
        return Contents(
            subject=self._subject,
            description="",
            units=Table("units", frame[~noise], {"quality": Meaning(source)}),
            intervals=self._intervals,
            format="Phy",
            spike_count=len(samples),
            needs_rate=not (self.rate or self._stated_rate),
            noise_clusters=tuple(map(str, frame.index[noise])),
            notes=[f"Left out as noise: {noise.sum()} of {counted(len(noise), 'cluster')}."]
            if noise.any()
            else [],
        )

    @cached_property
    def _surveyed(self) -> tuple[list[Series], list[str]]:
        return [], []

    def _arrays(self) -> tuple[Any, Any]:
        file = next((self.path / name for name in CLUSTERS if (self.path / name).exists()), None)
        samples = load_array(self.path / TIMES).ravel()
        clusters = load_array(file or self.path / CLUSTERS[0]).ravel()
        if len(samples) != len(clusters):
            raise InputError(
                f"{self.name} has {len(samples):,} spike times but {len(clusters):,} cluster numbers."
            )
        return samples, clusters

    def _labels(self) -> pd.DataFrame:
        """Return the columns of all tables of clusters, by cluster. Of two with one name, the more current counts."""
        files = [file for file in sorted(self.path.glob("cluster_*")) if file.suffix in (".tsv", ".csv")]
        columns: dict[str, pd.Series] = {}
        for file in sorted(files, key=lambda file: (file.name not in _FIRST, file.stem == "cluster_info")):
            require_content(file)
            try:
                table = pd.read_csv(file, sep=_separator(file), encoding="utf-8-sig", dtype="str")
            except ValueError as error:
                raise InputError(f"{file.name} in {self.name} cannot be read as a table.") from error
            key = next((name for name in ("cluster_id", "id") if name in table), table.columns[0])
            table = table.set_index(pd.to_numeric(table.pop(key), errors="coerce"))
            for name, own in table[~table.index.duplicated(keep="last")].items():
                columns[str(name)] = columns.get(str(name), own).combine_first(own)
        return pd.DataFrame(columns)

    @cached_property
    def _stated_rate(self) -> float | None:
        file = self.path / "params.py"
        text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
        stated = re.findall(r"^sample_rate[ \t]*=([^#\n]*)", text, re.MULTILINE)
        try:
            rate = float(stated[-1])
        except (IndexError, ValueError):
            return None
        return rate if 0 < rate < np.inf else None

    def _spike_times(self) -> tuple[list[Floats], None, list[str]]:
        rate = self._stated_rate or self.rate
        if not rate:
            raise InputError(
                f"{self.name} does not state its sampling rate as a number in params.py. "
                "Say what it was, as in “sampled at 30000 Hz”."
            )
        if self.rate and not np.isclose(self.rate, rate, rtol=1e-3):
            raise InputError(f"params.py of {self.name} states {rate:g} Hz, not the {self.rate:g} Hz given.")
        samples, clusters = self._arrays()
        if samples.dtype.kind == "f" and (samples % 1).any():
            raise InputError(f"{TIMES} of {self.name} holds fractions, so it is not in samples as Phy's is.")
        order = np.argsort(clusters, kind="stable")
        ids, firsts = np.unique(clusters[order], return_index=True)
        trains = dict(zip(ids.tolist(), np.split(np.asarray(samples[order]) / rate, firsts[1:]), strict=True))
        note = f"Spike times were read at {rate:g} Hz, and the trials taken to be on the recording's clock."
        return [trains[each] for each in self.units.frame.index], None, [note] if self.tables else []
