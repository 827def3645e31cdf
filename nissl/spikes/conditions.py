"""Conditions on trials and units, for sessions that do not all hold the same values."""

from dataclasses import dataclass, field

from nissl.data.sessions.nwb.session import Session
from nissl.errors import InputError
from nissl.parameters import Condition, TrialContrast
from nissl.selection.rows import meets
from nissl.tables.table import Table


@dataclass
class Conditions:
    """A session without early licks meets "no early licks". A value that no session holds is a mistake."""

    contrast: TrialContrast
    _known: set[str] = field(default_factory=set)
    _unknown: dict[str, str] = field(default_factory=dict)

    def fitted(self, session: Session) -> TrialContrast:
        """Return the contrast without the values that this session lacks."""
        if self.contrast.intervals:
            session = session.using(self.contrast.intervals)
        where = self._fitted(self.contrast.where, session.trials.table)
        unit_where = self._fitted(self.contrast.unit_where, session.contents.units or session.units)
        return self.contrast.model_copy(update={"where": where, "unit_where": unit_where})

    def require_known(self) -> None:
        for value, error in self._unknown.items():
            if value not in self._known:
                raise InputError(f"No session has such trials or units. {error}")

    def _fitted(self, conditions: list[str], table: Table) -> list[str]:
        columns, kept = {name.casefold() for name in table.frame.columns}, []
        for condition in map(Condition.parse, conditions):
            if condition.operator not in ("=", "!=") or condition.column.casefold() not in columns:
                kept.append(str(condition))
            elif held := [
                each for each in condition.value.split("|") if self._holds(table, condition.column, each)
            ]:
                kept.append(str(condition._replace(value="|".join(held))))
            elif condition.operator == "=":
                kept.append(str(condition))
        return kept

    def _holds(self, table: Table, column: str, value: str) -> bool:
        test = f"{column} = {value}"
        try:
            meets(table, test)
        except InputError as error:
            self._unknown[test] = str(error)
            return False
        self._known.add(test)
        return True
