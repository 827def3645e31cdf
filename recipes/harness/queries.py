"""A simple question about a table, and its reply. Both cross the sandbox's boundary."""

from typing import Literal

from pydantic import BaseModel

from nissl.findings import Finding

Statistic = Literal[
    "count", "missing", "levels", "mean", "median", "sd", "range", "minimum", "maximum", "share"
]
INDIVIDUALS = "subject"
"""Stands for the ids of animals or people, whatever their column is called."""


class Query(BaseModel, frozen=True):
    """A statistic of `columns`, in the rows that meet `where`, for each level of the columns in `by`.

    A count with no column counts the `noun`: INDIVIDUALS, or what a row is taken to be. A share is that of the rows
    which meet `having`. With `first`, groups are ordered by their values.
    """

    statistic: Statistic = "count"
    columns: list[str] = []
    noun: str = INDIVIDUALS
    table: str = ""
    by: list[str] = []
    where: list[str] = []
    having: str = ""
    first: Literal["", "minimum", "maximum"] = ""


class Reply(BaseModel, frozen=True):
    """The first of the `findings` is the number that was asked for. A follow-up patches the `query`."""

    text: str
    findings: list[Finding] = []
    query: Query | None = None
    is_partial: bool = False
    """Some words of the question were not read."""
    refusal: str = ""
    """Why the names that were asked for are not in the text. It holds no value."""
