"""A Phy or Kilosort output folder as a session. `params.py` is read as text, never run."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.data.files import require_content
from nissl.data.sessions.folders import FolderSession, load_array
from nissl.data.sessions.nwb import Contents
from nissl.data.sessions.series import Series
from nissl.data.tables import Meaning, Table
from nissl.errors import InputError
from nissl.phrases import counted

TIMES, CLUSTERS = "spike_times.npy", ("spike_clusters.npy", "spike_templates.npy")
_LABELS = ("cluster_group.tsv", "cluster_groups.csv", "cluster_info.tsv", "cluster_KSLabel.tsv")


@dataclass(frozen=True)
class PhySession(FolderSession):
    @cached_property
    def contents(self) -> Contents:
        samples, clusters = self._arrays()
        ids, counts = np.unique(clusters, return_counts=True)
        labels, source = self._labels()
        frame = pd.DataFrame({"n_spikes": counts}, index=ids.astype(np.int64))
        frame.insert(
            0, "quality", pd.array([labels.get(each, "unsorted") for each in frame.index], dtype="str")
        )
        noise = frame["quality"].eq("noise")
        return Contents(
            subject=self._subject,
            description="",
            units=Table("units", frame[~noise], {"quality": Meaning(source)}),
            intervals=self._intervals,
            format="Phy",
            spike_count=len(samples),
            needs_rate=not (self.rate or self._stated_rate),
            noise_clusters=int(noise.sum()),
            notes=[f"Left out as noise: {noise.sum()} of {counted(len(noise), 'cluster')}."]
            * bool(noise.any()),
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

    def _labels(self) -> tuple[dict[int, str], str]:
        """The curator's labels or, where nobody has curated, the sorter's."""
        tables = []
        for file in (self.path / name for name in _LABELS if (self.path / name).exists()):
            require_content(file)
            try:
                tables.append(pd.read_csv(file, sep=r"[\t,]", engine="python", encoding="utf-8-sig"))
            except ValueError as error:
                raise InputError(f"{file.name} in {self.name} cannot be read as a table.") from error
        for column, source in (("group", "label given in Phy"), ("KSLabel", "label given by Kilosort")):
            for table in tables:
                if column in table and len(labelled := table.dropna(subset=column)):
                    ids = pd.to_numeric(labelled.iloc[:, 0], errors="coerce")
                    labels = labelled[column].astype(str).str.strip().str.casefold()
                    return dict(zip(ids, labels, strict=True)), source
        return {}, ""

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
                f"{self.name} does not state its sampling rate as a number in params.py. Give it in Hz, with "
                "the parameter `sample_rate` or session.using(rate=30000)."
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
        return [trains[each] for each in self.units.frame.index], None, [note] * bool(self.tables)
