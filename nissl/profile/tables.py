"""Tables, as their columns."""

from typing import Literal

from pydantic import BaseModel


class Level(BaseModel, frozen=True):
    value: str
    count: int
    meaning: str = ""


class Column(BaseModel, frozen=True):
    """Numbers that are `is_scheduled` occur about equally often, as the days or doses of a design do."""

    name: str
    kind: Literal["category", "number", "text"]
    description: str = ""
    units: str = ""
    missing: int = 0
    levels: list[Level] = []
    range: tuple[float, float] | None = None
    is_scheduled: bool = False


class TableProfile(BaseModel, frozen=True):
    name: str
    rows: int
    columns: list[Column]
