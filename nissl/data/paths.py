"""What the paths of a set of files say about them."""

import re
from pathlib import PurePosixPath

import pandas as pd

from nissl.study.hints import Hint, hint_of
from nissl.tables.sheets.origins import origin_columns
from nissl.tables.table import Table


def path_columns(paths: list[PurePosixPath], known: Table) -> pd.DataFrame:
    """Return a column for each part of the paths that varies, unless it only repeats what is `known`."""
    parts = [[*path.parent.parts, re.sub(r"\.\w+(\.gz)?$", "", path.name)] for path in paths]
    origins = origin_columns(parts, [Table("", known.frame[:0])] * len(paths), "file")
    folders = pd.Series([each.parent.name for each in paths])
    same = [str(name) for name, values in origins.items() if values.equals(folders)]
    if (
        "folder" not in known.frame
        and folders.nunique() > 1
        and not any(hint_of(name).is_id for name in same)
    ):
        origins = origins.drop(columns=same).assign(folder=folders)
    # A name that each file has to itself says no more than its row, unless it names the animal.
    kept = [
        name
        for name, values in origins.items()
        if not values.is_unique or name == "folder" or hint_of(str(name)) == Hint.INDIVIDUAL
    ]
    origins = origins[kept].reindex(known.frame.index)
    # Files that differ only in their own name, such as a cell's number, are not thereby individuals.
    return origins.drop(
        columns=[name for name in origins if name == "individual" and origins[name].is_unique]
    )
