"""A table that one piece of code measures, and that the statistics engine takes from there."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from nissl import output
from nissl.data.dataset import Dataset
from nissl.designs.handed.joining import with_study
from nissl.designs.parameters import DesignParameters
from nissl.errors import InputError
from nissl.findings import Statement
from nissl.study.inference import variable_of
from nissl.study.measured import Measured
from nissl.tables.table import Meaning, Table

_ABOUT = ".columns.json"


class _About(BaseModel):
    """What a CSV file does not keep. Without `texts`, the ids 01 and 1 would be read as one."""

    row: str = ""
    units: dict[str, str] = {}
    texts: list[str] = []


def hand_on(table: pd.DataFrame, row: str, units: Mapping[str, str] | None = None) -> Path:
    """Save a measure as measured.csv, for Nissl to test by the design that was approved. Returns the path.

    `table` is tidy: a column for each measure, the data's ids under the data's own names, and any condition that the
    data's tables do not give for those ids. `row` says what a row is, and `units` maps measures to their units.

    >>> import pandas as pd
    >>> nissl.hand_on(pd.DataFrame({"mouse": ["a", "b"], "speed": [3.1, 2.4]}), "mouse", {"speed": "cm/s"}).name
    'measured.csv'
    """
    frame = _tidy(table, row, units).frame
    texts = [name for name in frame if frame[name].dtype.kind not in "iufb"]
    path = output.save_table(frame, "measured")
    about = _About(row=row, units=dict(units or {}), texts=texts)
    path.with_suffix(_ABOUT).write_text(about.model_dump_json(), encoding="utf-8")
    return path


def analyse(
    data: Dataset, table: pd.DataFrame, row: str, units: Mapping[str, str] | None = None, **design: object
) -> Statement:
    """Test a measure, record its findings, figure and methods, and return the answer. This is for a lab's recipe.

    `table`, `row` and `units` are as for `hand_on`. What the tables of `data` say of its ids is joined to it.
    `design` takes the parameters of the recipe compare_groups, such as `measures`, `target`, `covariates` and `unit`.

    >>> data = nissl.open("mice.csv")
    >>> table = data.table().frame.assign(force=lambda mice: 9.81 * mice["grip"])
    >>> statement = nissl.analyse(data, table, "mouse", {"force": "mN"}, measures=["force"], target="strain")
    difference: ...
    """
    return tested(data, _tidy(table, row, units), row, DesignParameters.model_validate(design))


def read(file: Path) -> tuple[Table, str]:
    """Return a table that a step saved, and what a row of it is, if the step said so."""
    beside = file.with_suffix(_ABOUT)
    about = _About.model_validate_json(beside.read_bytes()) if beside.is_file() else _About()
    try:
        frame = pd.read_csv(
            file,
            dtype=dict.fromkeys(about.texts, object),
            keep_default_na=False,
            na_values=[""],
        )
    except (OSError, ValueError):
        raise InputError(f"The step before left no table {file.name} that can be read.") from None
    return replace(_tidy(frame, "row", about.units), name=file.name), about.row


def as_data(data: Dataset, file: Path, parameters: Mapping[str, Any]) -> Dataset:
    """Return a data set of just this saved table, with the Study's columns joined, for a recipe's `parameters`."""
    table, _ = read(file)
    named = {
        str(name).casefold()
        for name in (
            *parameters.get("measures", []),
            *parameters.get("features", []),
            parameters.get("outcome"),
        )
    }
    table, notes = with_study(
        data, table, parameters, [each for each in table.frame if each.casefold() in named]
    )
    for note in notes:
        output.method("data", note)
    return Dataset(data.path, tables=[table], facts=data.facts)


def tested(data: Dataset, table: Table, row: str, design: DesignParameters) -> Statement:
    """Run the engine on a table, with the Study's columns joined to it."""
    from nissl.designs import analysing

    outcomes = [table.column(name) for name in design.measures]
    table, notes = with_study(data, table, design.model_dump(), outcomes)
    for note in notes:
        output.method("data", note)
    measured = Measured(table, [variable_of(table, name) for name in outcomes], row=row)
    return analysing.analyse(measured, design)


def _tidy(frame: pd.DataFrame, row: str, units: Mapping[str, str] | None) -> Table:
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("The measure must be a DataFrame with at least one row.")
    if not row.strip() or len(row.split()) > 3:
        raise InputError("Say in a word what a row of the table is, such as a cell.")
    if not frame.columns.is_unique or not all(isinstance(name, str) for name in frame.columns):
        raise InputError("Each column of the measure needs one name of its own.")
    ids = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(ids) if ids else frame).reset_index(drop=True).infer_objects()
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].astype(object).infer_objects()
    table = Table("the measure", frame)
    meanings = {table.column(name): Meaning(units=unit) for name, unit in (units or {}).items()}
    return replace(table, meanings=meanings)
