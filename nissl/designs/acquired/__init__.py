"""From acquisitions to the statistics: which of them a question means, and their measures as one table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from nissl import output
from nissl.data.acquired.acquisition import Acquisition, Content
from nissl.data.acquired.describe import RECORDING, repeats, table_of
from nissl.data.dataset import Dataset
from nissl.data.sessions.notes import gathered
from nissl.designs.acquired import awaited
from nissl.designs.files import table_about
from nissl.designs.parameters import DesignParameters, require_groups_left
from nissl.designs.verdicts import write_up
from nissl.errors import Ambiguous, InputError
from nissl.files.listing import is_placeholder
from nissl.findings import Exclusion, Preview
from nissl.parameters import Condition
from nissl.phrases import counted, left_out, listed
from nissl.profile.acquired import NOUNS, source_tables
from nissl.selection.rows import keeping, meets
from nissl.study.hints import named_as_individuals, noun_of
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table

Value = TypeVar("Value")
Asked = TypeVar("Asked", bound=DesignParameters)


@dataclass
class Chosen(Generic[Content]):
    """The acquisitions that a question keeps, each under its short name, which is the column `recording`.

    `about` has a row for each, with all that tables and paths say of it. `inside` are the conditions on what varies
    within one, such as "stage = N2". `unfiltered` also has the rows that were not kept.
    """

    data: Dataset
    noun: str
    acquisitions: dict[str, Acquisition[Content]]
    about: Table
    inside: list[str]
    where: list[str]
    joins: list[str]
    exclusions: list[Exclusion]
    unfiltered: Table
    unusable: dict[str, str] = field(default_factory=dict)

    @property
    def is_downloaded(self) -> bool:
        own = self.acquisitions.values()
        return not any(each.is_outline or any(map(is_placeholder, each.files)) for each in own)

    @property
    def individual(self) -> str:
        """The column that says whose each acquisition is, or "". What a file calls a subject may be one visit."""
        frame = self.about.frame
        if "subject" not in frame:
            return ""
        is_once = self.noun == NOUNS["regional_measures"] and frame["subject"].is_unique
        others = [
            each
            for each in (named_as_individuals(frame.columns) if is_once else ())
            if frame[each].notna().all() and 2 < frame[each].nunique() < len(frame)
        ]
        return others[0] if others else "subject"

    @property
    def _files(self) -> list[Path]:
        return [file for each in self.acquisitions.values() for file in each.files]

    def _unseen(self, pointers: Sequence[Path]) -> list[Path]:
        """Return the pointers that are named like the chosen files, but that no reader could judge."""
        known = {file for each in self.data.acquisitions for file in each.files}
        return awaited.named_alike(self._files, (each for each in pointers if each not in known))

    def _unseen_in_words(self, pointers: Sequence[Path]) -> str:
        """Return a warning of the files that are left out. Sessions are too large to be fetched unseen."""
        count = len(self._unseen([*pointers, *(each.path for each in self.data.sessions)]))
        return f"Left out as not downloaded: {counted(count, 'more file')} named like these" if count else ""

    def levels(self, acquisition: Acquisition[Content], factor: str) -> list[str]:
        """Return the values of a factor that an acquisition has and the question keeps."""
        every = dict.fromkeys(
            one for each in self.acquisitions.values() for one in each.factors.get(factor, ())
        )
        table = Table(self.about.name, pd.DataFrame({factor: list(every)}, dtype=object))
        kept = set(_meeting(table, self.inside).frame[factor])
        return [each for each in acquisition.factors.get(factor, ()) if each in kept]

    def each(self, measure: Callable[[Acquisition[Content]], Value]) -> dict[str, Value]:
        """Return what `measure` gives for each. One for which it raises InputError is left out, with the reason."""
        found = {}
        for name, acquisition in list(self.acquisitions.items()):
            try:
                found[name] = measure(acquisition)
            except Ambiguous:
                raise
            except InputError as error:
                self.unusable[name] = str(error)
                del self.acquisitions[name]
        if not found:
            raise InputError(" ".join(list(dict.fromkeys(self.unusable.values()))[:3]))
        return found

    def measured(
        self,
        rows: Mapping[str, pd.DataFrame],
        outcomes: Sequence[Variable],
        row: str = "",
        ids: Mapping[str, str] | None = None,
    ) -> Measured:
        """Return each acquisition's `rows` as one table, with what is known of the acquisition beside them.

        `row` says what a row is. `ids` maps the rows' own id columns to their nouns, or renames that of `recording`.
        """
        own = pd.concat(
            [frame.assign(**{RECORDING: name}) for name, frame in rows.items()], ignore_index=True
        )
        known = self.about.frame.drop(columns=own.columns.drop(RECORDING), errors="ignore")
        table = replace(self.about, frame=own.merge(known, on=RECORDING, how="left").infer_objects())
        table = _meeting(table, self.inside)
        if table.frame.empty:
            raise InputError(f"Nothing is left after {keeping(table, *self.inside)}.")
        has_subjects = self.individual == "subject" and table.frame["subject"].notna().all()
        nouns = {"subject": "subject"} if has_subjects else {}
        if self.individual not in ("", "subject"):
            table = replace(table, frame=table.frame.drop(columns="subject"))
        nouns |= _listed_individuals(self.data, table) | {RECORDING: RECORDING} | dict(ids or {})
        return Measured(table, list(outcomes), nouns, row, exclusions=self._left_out(), is_told_in_full=True)

    def stand_in(
        self, rows: Mapping[str, pd.DataFrame], outcomes: Sequence[Variable]
    ) -> dict[str, pd.DataFrame]:
        """Return the rows with made-up outcomes, so that a card can show the design before anything is measured."""
        random = np.random.default_rng(0)
        return {
            name: frame.assign(**{each.name: 1 + random.random(len(frame)) for each in outcomes})
            for name, frame in rows.items()
        }

    def asked(self, parameters: Asked) -> Asked:
        """Return the parameters for the table of measures, whose rows are chosen already."""
        inside = {name for each in self.acquisitions.values() for name in each.factors}
        _require_joined(self.data, self.about, {parameters.target, *parameters.factors} - inside)
        require_groups_left(parameters)
        self._require_kept(parameters.target, {one for each in parameters.groups for one in each.split("|")})
        return parameters.model_copy(update={"where": []})

    def _require_kept(self, target: str, wanted: set[str]) -> None:
        """Raise InputError if the data has a group, but the conditions leave nothing of it."""
        own = self.acquisitions.values()
        every = {one for each in own for one in each.factors.get(target, ())}
        kept = {one for each in own for one in self.levels(each, target)} if every else set()
        if not every and target in self.about.frame:
            every, kept = (set(each.labels(target).dropna()) for each in (self.unfiltered, self.about))
        if lost := sorted(wanted & every - kept):
            raise InputError(
                f"The data has {target} {listed(lost)}, but none is left after "
                f"{keeping(self.unfiltered, *self.where)}. Say “use all the data” to drop that filter."
            )

    def card(self, title: str, details: Sequence[str], design: Preview | None = None) -> Preview:
        """Return the plan card: what is read, the measure's `details`, and those of a `design`."""
        own = self.acquisitions.values()
        tables = self._unseen(self.data.pointers)
        later = f"And {counted(len(tables), 'more file')} named like these, once fetched" if tables else ""
        lines = [self._sizes(), later, self._unseen_in_words([]), *details, *self.joins, *self._notes()[:3]]
        lines += design.details if design else [left_out(self._left_out())]
        files = [*self._files, *tables]
        files += awaited.sidecars_of(files, self.data.root)
        return Preview(
            title=design.title if design else title,
            unit=design.unit if design else self.noun,
            details=list(dict.fromkeys(filter(None, lines))),
            files=[file.relative_to(self.data.root).as_posix() for file in dict.fromkeys(files)],
            parts=list(dict.fromkeys(part for each in own for part in each.parts)),
        )

    def report(self, with_exclusions: bool = True) -> None:
        """Record what the data were, and what is odd about them. The statistics record a measure's exclusions."""
        joins = "".join(f" {note}." for note in self.joins)
        output.method("data", f"The data were {self._sizes()}.{joins}")
        write_up.record_conditions("Recordings", self.where)
        for line in self._notes():
            output.note(line)
        if unseen := self._unseen_in_words(self.data.pointers):
            output.caveat(f"{unseen}.")
        if with_exclusions:
            output.record_exclusions(self._left_out())

    def _sizes(self) -> str:
        subjects, noun = len({each.subject for each in self.acquisitions.values()} - {""}), "subject"
        if self.individual not in ("", "subject"):
            subjects, noun = self.about.frame[self.individual].nunique(), noun_of(self.individual)
        return counted(len(self.acquisitions), self.noun) + (
            f" of {counted(subjects, noun)}" if subjects else ""
        )

    def _notes(self) -> list[str]:
        notes = {name: list(each.notes) for name, each in self.acquisitions.items()}
        return gathered(
            notes | {name: [f"Left out. {why}"] for name, why in self.unusable.items()}, RECORDING
        )

    def _left_out(self) -> list[Exclusion]:
        lost = [Exclusion.of(self.unusable, RECORDING, "could not be measured")] if self.unusable else []
        return [*self.exclusions, *lost]


def choose(data: Dataset, kind: str, where: Sequence[str] = ()) -> Chosen[Any]:
    """Return the acquisitions of a kind that meet the conditions."""
    every = data.acquired(kind)
    if not every:
        raise InputError(f"{data.path.name} holds no {NOUNS[kind]}.")
    about, joins = _about(data, every)
    factors = {name.casefold() for each in every for name in each.factors}
    inside = [each for each in where if Condition.parse(each).column.casefold() in factors]
    outside = [each for each in where if each not in inside]
    _require_joined(data, about, {Condition.parse(each).column for each in outside})
    for condition in outside:
        about.column(Condition.parse(condition).column)
    kept = _meeting(about, outside)
    if kept.frame.empty:
        raise InputError(f"No {NOUNS[kind]} is left after {keeping(about, *outside)}.")
    names = set(kept.frame[RECORDING])
    named = dict(zip(about.frame[RECORDING], every, strict=True))
    dropped = [name for name in named if name not in names]
    exclusions = [Exclusion.of(dropped, RECORDING, keeping(about, *outside))] if dropped else []
    own = {name: each for name, each in named.items() if name in names}
    return Chosen(data, NOUNS[kind], own, kept, inside, list(where), joins, exclusions, about)


def _listed_individuals(data: Dataset, table: Table) -> dict[str, str]:
    """Return the columns of one-word ids that a sheet lists as its animals or people, each with its noun.

    C6M3 and C6M4 are then two mice, however alike they begin, and so are the folders that are called after them.
    Where nothing lists them, the paths may still number them.
    """
    frame, found = table.frame, dict[str, str]()
    for sheet in data.tables:
        for name in named_as_individuals(sheet.frame.columns.intersection(frame.columns)):
            ids = frame[name].astype(str)
            if sheet.frame[name].is_unique and ids.str.fullmatch(r"[^\W_]*\d[^\W\d_]+\d+").all():
                alike = [each for each in frame if table.is_origin(each) and frame[each].equals(frame[name])]
                found |= dict.fromkeys([name, *alike], noun_of(name))
    if found or named_as_individuals(each for each in frame if not table.is_origin(each)):
        return found
    return {name: "animal" for name in frame if table.is_origin(name) and _number_animals(frame[name])}


def _number_animals(ids: pd.Series) -> bool:
    """Return whether ids end in an animal's number, as C6M3 and cage2_rat1 do, and M3C2 does not."""
    words = ids.astype(str).str.extract(r"\d[-_ ]?([^\W\d_]+)[-_ ]?\d+$")[0].fillna("").str.casefold()
    # M and F stand for a mouse or for its sex.
    return all(each in ("m", "f") or named_as_individuals([each]) for each in words.unique())


def _require_joined(data: Dataset, about: Table, columns: set[str]) -> None:
    """Raise InputError if a column is only in a sheet of animals or people that fits none of the recordings."""
    for sheet in data.tables:
        ids = [each for each in named_as_individuals(sheet.frame.columns) if sheet.frame[each].is_unique]
        lacking = sorted(columns & set(sheet.frame.columns) - set(about.frame.columns))
        if ids and lacking and len(sheet.frame) > 1:
            raise InputError(
                f"{sheet.name} has {listed(lacking)}, but its {ids[0]} column does not match the recordings, such as "
                f"{about.frame[RECORDING].iloc[0]}. Put the ids in the files' names, or add a column of those names."
            )


def _about(data: Dataset, acquisitions: Sequence[Acquisition[Any]]) -> tuple[Table, list[str]]:
    """Return a row for each acquisition, and notes on the tables that were joined to it."""
    own = table_of(acquisitions)
    read = source_tables(data.acquisitions, acquisitions)
    others = replace(data, tables=[each for each in data.tables if each.name not in read])
    if people := data.participants:
        # Beside recordings of EEG, the subjects are the table's index.
        others.participants = replace(people, frame=people.frame.rename_axis("subject").reset_index())
    source = table_about(
        others, [each.name for each in acquisitions], [each.subject for each in acquisitions]
    )
    told = source.table.frame.reset_index(drop=True)
    repeated = [name for name in told if source.table.is_origin(name) and repeats(told[name], own.frame)]
    told = told.drop(columns=[RECORDING, *repeated], errors="ignore")
    frame = own.frame.drop(columns=told.columns, errors="ignore").join(told)
    return Table(own.name, frame, own.meanings | source.table.meanings), source.notes


def _meeting(table: Table, where: Sequence[str]) -> Table:
    """Return the rows that meet those of the conditions whose columns the table has."""
    columns = {name.casefold() for name in table.frame}
    kept = np.ones(len(table.frame), dtype=bool)
    for condition in where:
        if Condition.parse(condition).column.casefold() in columns:
            kept &= meets(table, condition).to_numpy()
    return replace(table, frame=table.frame[kept].reset_index(drop=True))
