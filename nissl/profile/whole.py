"""The profile of a whole data set."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel

from nissl.phrases import counted, listed
from nissl.profile.acquired import AcquiredProfile, source_tables
from nissl.profile.origin import Origin
from nissl.profile.plain import (
    ArrayProfile,
    ExpressionProfile,
    Layout,
    Link,
    MorphologyProfile,
    NetworkProfile,
    TracesProfile,
    some,
)
from nissl.profile.sessions import SessionProfile, summarise_sessions
from nissl.profile.signals import SignalProfile
from nissl.profile.tables import TableProfile
from nissl.study.whole import Study

_OF_TRIALS = re.compile(
    r"(?<![a-z])(trials?|choices?|chose|chosen|resp|responses?|answer|decision|correct|rt|reaction.?time)(?![a-z])"
)


class Profile(BaseModel, frozen=True):
    """`subjects` is 0 where the files do not say.

    The lists from `tables` on hold only the first of their kind; `counts` has how many there are of each.
    `unread` counts the files of data that Nissl has no reader for, by their ending.
    """

    kind: str
    name: str
    description: str = ""
    citation: str = ""
    subjects: int = 0
    recordings: int = 0
    warnings: list[str] = []
    simulated: bool = False
    origin: Origin | None = None
    not_downloaded: int = 0
    counts: dict[str, int] = {}
    unread: dict[str, int] = {}
    participants: TableProfile | None = None
    signals: SignalProfile | None = None
    sessions: list[SessionProfile] = []
    acquired: list[AcquiredProfile] = []
    tables: list[TableProfile] = []
    layouts: list[Layout] = []
    links: list[Link] = []
    traces: list[TracesProfile] = []
    networks: list[NetworkProfile] = []
    morphologies: list[MorphologyProfile] = []
    neuron_folders: list[str] = []
    expression: list[ExpressionProfile] = []
    arrays: list[ArrayProfile] = []
    study: Study = Study()

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Given an origin, subjects whose files are only pointers are counted by the archive."""
        copy = super().model_copy(update=update, deep=deep)
        # Recordings are counted by their paths, which a pointer has too.
        if copy.origin and copy.not_downloaded and not copy.signals:
            subjects = max(copy.subjects, copy.origin.subjects or 0)
            return super().model_copy(update={**(update or {}), "subjects": subjects}, deep=deep)
        return copy

    @property
    def kinds(self) -> set[str]:
        """The kinds of data that a recipe can ask for."""
        series = {each.kind for session in self.sessions for each in session.series}
        present = {
            "events": self.signals and self.signals.events,
            "spikes": any(session.units and session.units.rows for session in self.sessions),
            "fluorescence": series & {"fluorescence", "activity"},
            "movement": series & {"pose", "position", "behaviour"},
            "tables": self.tables,
            "trials": any(each.trials for each in self.sessions) or any(map(self._lists_trials, self.tables)),
            "traces": self.traces,
            "networks": self.networks,
            "morphologies": self.morphologies,
            "expression": self.expression,
            "arrays": self.arrays,
        }
        kinds = {kind for kind, there in present.items() if there}
        kinds |= {each.could_be for each in self.arrays} - {""}
        kinds |= {each.kind for each in self.acquired}
        return kinds | (self.signals.kinds if self.signals else set())

    @property
    def tables_read(self) -> set[str]:
        """The tables that are surely only the samples or events of acquisitions. Measures of regions are more."""
        return source_tables(each for each in self.acquired if each.kind != "regional_measures")

    def _lists_trials(self, table: TableProfile) -> bool:
        """Trials need not be numbered: a column of choices or reaction times gives them away too."""
        named = [table.name.rpartition("/")[2], *(column.name for column in table.columns)]
        return any(_OF_TRIALS.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", each).casefold()) for each in named)

    def for_prompt(self) -> str:
        """As JSON, with only the first columns, and the first names of traces, nodes and genes."""
        short = {
            kind: [each.model_copy(update={"names": each.names[:most]}) for each in getattr(self, kind)]
            for kind, most in (("traces", 300), ("networks", 20), ("expression", 20))
        }
        short["tables"] = [each.model_copy(update={"columns": each.columns[:100]}) for each in self.tables]
        return self.model_copy(update=short).model_dump_json(exclude_defaults=True)

    def summary(self) -> list[str]:
        """Who and what is in the data, in a few lines."""
        lines = self.origin.summary() if self.origin else []
        if self.signals:
            lines += self.signals.summary(
                self.counts.get("signal_subjects", self.subjects),
                self.counts.get("signals", self.recordings - len(self.sessions)),
            )
        if self.sessions:
            lines += summarise_sessions(self.sessions, self.counts.get("session_subjects", self.subjects))
        lines += [line for each in self.acquired for line in each.summary()]
        lines += self._plain_summary()
        if stated := self.study.stated():
            lines.append(f"Stated: {listed(fact.in_words() for fact in stated)}")
        described = self.participants or (self.sessions[0].trials if len(self.sessions) == 1 else None)
        groupings = [each for each in described.columns if 1 < len(each.levels) <= 20] if described else []
        return lines + [
            f"{column.name}: "
            + ", ".join(f"{level.meaning or level.value} ({level.count})" for level in column.levels[:8])
            + (", …" if len(column.levels) > 8 else "")
            for column in groupings[:5]
        ]

    def _plain_summary(self) -> list[str]:
        total = self.counts.get
        traces = [each.summary() for each in self.traces if each.rate or each.name not in self.tables_read]
        lines = some(traces, total("traces", 0) - len(self.traces) + len(traces), "recording")
        lines += some([each.summary() for each in self.networks], total("networks", 0), "network")
        lines += some(
            [each.summary() for each in self.expression], total("expression", 0), "expression table"
        )
        if self.morphologies:
            neurons, nodes = total("morphologies", 0), total("morphology_nodes", 0)
            lines.append(f"Morphologies of {counted(neurons, 'neuron')}: {counted(nodes, 'node')} in all")
        told = {each.name for kind in (self.traces, self.networks, self.expression) for each in kind}
        told |= self.tables_read
        tables = [each.summary() for each in self.layouts if each.name not in told]
        if not self.layouts:
            tables = [
                f"Table {each.name}: {counted(each.rows, 'row')}, {counted(len(each.columns), 'column')}"
                for each in self.tables
            ]
        lines += some(tables, len(tables) + total("tables", 0) - len(self.layouts), "table", most=5)
        if self.arrays:
            arrays = some([each.summary() for each in self.arrays], total("arrays", 0), "array")
            lines.append(f"Arrays: {', '.join(arrays)}")
        links = [each for each in self.links if self.tables_read.isdisjoint(each.tables)]
        return lines + [each.summary() for each in links[:3]]
