"""What a data set offers to one recipe: the columns, events and names from which its slots are filled."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from nissl.profile import Event, Profile, SessionProfile, TableProfile
from nissl.profile.acquired import KINDS, AcquiredProfile, Kind, source_tables
from nissl.recipes.catalog import Recipe
from nissl.study.hints import Hint, hint_of, suggests_elapsed

START, STOP = "start_time", "stop_time"
_OF_RECORDINGS = {"eeg", "meg", "ieeg", "events"}


@dataclass(frozen=True)
class DataColumn:
    """A column as the profile and the Study describe it. `levels` maps its values to the lab's words, if any.

    `kind` is the Study's, such as "id" or "amount", and `tables` are those that have a column of this name.
    """

    name: str
    kind: str = ""
    label: str = ""
    description: str = ""
    units: str = ""
    levels: dict[str, str] = field(default_factory=dict, compare=False)
    range: tuple[float, float] | None = None
    tables: tuple[str, ...] = ()
    is_of_units: bool = False
    is_scheduled: bool = False
    event: str = ""
    """Of a censored time: the column that says whether it ended."""

    @property
    def is_id(self) -> bool:
        is_occasion = hint_of(self.name) in (Hint.OCCASION, Hint.TRIAL) and self.range is not None
        is_measured = self.kind == "amount" and hint_of(self.name) == Hint.SESSION
        return (self.kind == "id" and not is_occasion) or (
            not (self.kind and self.levels) and hint_of(self.name).is_id and not is_measured
        )

    @property
    def is_individual(self) -> bool:
        """Whether its ids are those of animals, people or cells, which are not compared as sites or sessions may be."""
        return self.is_id and (not self.levels or hint_of(self.name) in (Hint.INDIVIDUAL, Hint.PART))

    @property
    def is_sleep_stage(self) -> bool:
        """Whether it is the stage within sleep recordings, which more often chooses than compares."""
        return self.name == "stage" and "NREM" in self.levels and not self.tables

    @property
    def is_numeric(self) -> bool:
        return self.range is not None and not self.is_id

    @property
    def is_grouping(self) -> bool:
        """Whether it can divide rows into groups or occasions."""
        return not self.is_numeric or bool(self.levels) or self.is_scheduled or self.kind == "category"

    @property
    def is_time(self) -> bool:
        words = re.findall("[a-z]+", self.name.casefold())
        return self.is_numeric and (
            self.kind in ("time", "duration") or "time" in words or "survival" in words
        )

    @property
    def is_elapsed(self) -> bool:
        """Whether it may be the time since a start."""
        starts_at_zero = self.range is not None and self.range[0] == 0
        return (
            self.is_numeric and starts_at_zero and suggests_elapsed(f"{self.name} {self.label} {self.units}")
        )

    @property
    def shown(self) -> str:
        return self.label or self.name

    def level(self, value: str) -> str:
        """Return the lab's words for a value, or for several that are pooled as A|B."""
        return " + ".join(self.levels.get(each) or each for each in value.split("|"))


class Scope:
    """The parts of a data set that a recipe can name. With no recipe, all of them.

    `sessions` narrows it to those that were chosen, and `intervals` names the table that serves as their trials.
    """

    def __init__(
        self,
        profile: Profile,
        recipe: Recipe | None = None,
        sessions: Sequence[SessionProfile] = (),
        intervals: str = "",
    ) -> None:
        self.profile, self.recipe, self.intervals = profile, recipe, intervals
        self.sessions = list(sessions) or _spelled_out(profile.sessions)
        needed = {kind for entry in recipe.data for kind in entry.split("+")} if recipe else profile.kinds
        self.kinds = needed & kinds_of(profile)

    @cached_property
    def columns(self) -> list[DataColumn]:
        """The columns of what is compared: people, trials, cells or a table's rows. Then those of sorted units."""
        profile, is_general = self.profile, not self.recipe or "tables" in self.kinds
        people = [profile.participants] if profile.participants else []
        trials = [table for table, _ in self._trials]
        if self.recipe and self.acquired:
            return self._of_acquired()
        if not is_general and self.kinds & _OF_RECORDINGS:
            return self._merged(people)
        units = self._merged(each.units for each in self.sessions if each.units)
        times = {START, STOP, *(each.name for each in self.events)}
        if not is_general and "spikes" in self.kinds:
            rows = [each for each in self._merged(trials) if each.name not in times]
            return [*rows, *(replace(each, is_of_units=True) for each in units)]
        annotations = {each.cell_table for each in profile.expression}
        attached = annotations | {each.node_table for each in profile.networks}
        matrices = {each.name for each in profile.expression} - annotations
        if not (self.recipe and "tables" in self.kinds):
            matrices |= (
                {each.name for each in profile.traces} | {each.name for each in profile.networks}
            ) - attached
            # Their columns are the light of fibres, the times of events and the series of regions.
            matrices |= {name for each in self.acquired if each.traits.is_series for name in each.tables}
        plain = sorted(
            (each for each in profile.tables if each.name not in matrices),
            key=lambda each: each.name not in attached,
        )
        rows = self._merged([*plain, *people, *trials])
        if len(folders := profile.neuron_folders) > 1 and "morphologies" in self.kinds:
            rows.append(DataColumn("folder", "category", levels=dict.fromkeys(folders, "")))
        if not self.recipe and "spikes" in self.kinds:
            rows = [each for each in rows if each.name not in times]
        others = [*(units if is_general else ()), *(self._of_acquired() if self.acquired else ())]
        # In short tables, conditions that each come once look like ids.
        with_levels = {each.name: each for each in others if each.levels and not each.is_of_units}
        rows = [
            with_levels.get(each.name, each) if each.kind == "id" and not each.levels else each
            for each in rows
        ]
        return [*rows, *(each for each in others if each.name not in {row.name for row in rows})]

    @cached_property
    def acquired(self) -> list[AcquiredProfile]:
        """The kinds of acquisition that the recipe takes. With no recipe, those that the data surely holds."""
        own = [each for each in self.profile.acquired if each.kind in self.kinds]
        return [each for each in own if self.recipe or each.is_certain]

    @property
    def traits(self) -> Kind:
        """Those of its acquisitions, if it holds one kind of them and nothing else."""
        return KINDS.get(min(self.kinds), Kind("")) if len(self.kinds) == 1 else Kind("")

    def _of_acquired(self) -> list[DataColumn]:
        """Return what varies inside the acquisitions, what they say of themselves, and what tables say of them."""
        profile = self.profile
        levels: dict[str, dict[str, str]] = {}
        for name, values in (pair for each in self.acquired for pair in each.factors.items()):
            levels.setdefault(name, {}).update({each: profile.study.events.get(each, "") for each in values})
        sources = source_tables((), self.acquired)
        for variable in (
            own for each in profile.study.tables if each.name in sources for own in each.variables
        ):
            known = levels.get(variable.name, {})
            known |= {code: said for code, said in variable.levels.items() if code in known and said}
        read = source_tables(profile.acquired, self.acquired) | {each.name for each in profile.traces}
        tables = [each for each in (profile.participants, *profile.tables) if each and each.name not in read]
        rows = self._merged([*tables, *(each.about for each in self.acquired)])
        return [
            *(DataColumn(name, "category", levels=own) for name, own in levels.items()),
            *(each for each in rows if each.name not in levels),
        ]

    @cached_property
    def events(self) -> list[Event]:
        """What happens once in each trial, in order, as most of the sessions have it."""
        layouts = Counter(tuple(each.name for each in events) for _, events in self._trials)
        usual = [
            events
            for _, events in self._trials
            if layouts[tuple(each.name for each in events)] == max(layouts.values())
        ]
        return usual[0] if usual else []

    def column(self, name: str) -> DataColumn | None:
        return next((each for each in self.columns if each.name.casefold() == name.casefold()), None)

    def names(self, kind: str) -> list[str]:
        """Return the data's names of one of the kinds in `nissl.roles`, or of channels, runs, sessions or intervals."""
        profile, signals = self.profile, self.profile.signals
        series = [
            name
            for own in self.sessions
            for each in own.series
            if each.kind != "neuropil"
            for name in each.names
        ]
        if kind == "trace" and self.traits.is_invasive:
            return list(dict.fromkeys(name for each in self.acquired for name in each.names))
        found: dict[str, Iterable[str]] = {
            "column": (each.name for each in self.columns),
            "trace": [
                *(name for each in profile.traces for name in each.names),
                *(name.rpartition("/")[2] for name in series),
                *(name for each in self.acquired for name in each.names),
            ],
            "gene": (name for each in profile.expression for name in each.names),
            "node": (name for each in profile.networks for name in each.names),
            "event": [name for each in self.acquired if self.recipe for name in each.events]
            or [*(signals.events if signals else ()), *(each.name for each in self.events)],
            "task": signals.tasks if signals else (),
            "run": signals.runs if signals else (),
            "channel": signals.channels if signals else (),
            "session": (each.name for each in self.sessions),
            "intervals": (table.name for each in self.sessions for table in each.intervals),
            "table": (each.name for each in profile.tables),
            "traces": [*(each.name for each in profile.traces), *self._arrays("traces"), *series],
            "network": [*(each.name for each in profile.networks), *self._arrays("networks")],
            "expression": (each.name for each in profile.expression),
            "array": (each.name for each in profile.arrays),
        }
        return list(dict.fromkeys(found.get(kind, ())))

    def _arrays(self, kind: str) -> list[str]:
        return [each.name for each in self.profile.arrays if each.could_be == kind]

    @cached_property
    def _trials(self) -> list[tuple[TableProfile, list[Event]]]:
        chosen = [
            (each.table, each.events)
            for session in self.sessions
            for each in session.intervals
            if each.name == self.intervals
        ]
        return chosen or [(each.trials, each.events) for each in self.sessions if each.trials]

    def _merged(self, tables: Iterable[TableProfile]) -> list[DataColumn]:
        """Return each name once, with the values that it has in any of the tables."""
        studied = {
            (table.name, each.name): each for table in self.profile.study.tables for each in table.variables
        }
        ids = {(table.name, each.column) for table in self.profile.study.tables for each in table.ids}
        found: dict[str, DataColumn] = {}
        for table in tables:
            for column in table.columns:
                variable = studied.get((table.name, column.name))
                words = variable.levels if variable else {}
                levels = {each.value: words.get(each.value) or each.meaning for each in column.levels}
                own = DataColumn(column.name, "", "", column.description, column.units, levels, column.range)
                # In BIDS these say when things were shown. They are not what was measured.
                is_timing = table.name.endswith("events.tsv") and column.name in ("onset", "duration")
                own = replace(own, is_scheduled=column.is_scheduled or is_timing)
                if variable:
                    own = replace(
                        own,
                        kind=variable.kind,
                        label=variable.label,
                        units=variable.unit or own.units,
                        event=variable.event,
                    )
                own = (
                    replace(own, kind="id")
                    if (table.name, column.name) in ids and hint_of(column.name).is_id
                    else own
                )
                first = found.get(column.name, own)
                ends = [*(first.range or ()), *(own.range or ())]
                found[column.name] = replace(
                    first,
                    levels=first.levels | levels | first.levels,
                    range=(min(ends), max(ends)) if ends and first.range else None,
                    tables=tuple(dict.fromkeys([*first.tables, table.name])),
                )
        return list(found.values())


def kinds_of(profile: Profile) -> set[str]:
    """Return the kinds of data that recipes can take here. The list of participants is a table like any other."""
    has_table = profile.participants or any(each.trials or each.units for each in profile.sessions)
    return profile.kinds | ({"tables"} if has_table else set())


def _spelled_out(sessions: Sequence[SessionProfile]) -> list[SessionProfile]:
    """Return the sessions, each abridged one with the columns and events of the one that it is like."""
    by_name = {each.name: each for each in sessions}

    def sized(layout: TableProfile | None, own: TableProfile | None) -> TableProfile | None:
        return own and layout and own.model_copy(update={"columns": layout.columns})

    def whole(own: SessionProfile, like: SessionProfile) -> SessionProfile:
        tables = {"units": sized(like.units, own.units), "trials": sized(like.trials, own.trials)}
        return own.model_copy(update={**tables, "events": like.events, "intervals": like.intervals})

    return [whole(each, by_name[each.like]) if each.like else each for each in sessions]
