"""From a table to its profile."""

import numpy as np
import pandas as pd

from nissl.privacy.columns import has_own_remark, is_unlisted
from nissl.privacy.fields import is_key
from nissl.profile import Column, Level, TableProfile
from nissl.tables.table import Table

# Text such as regions and cell types has more values than numbers that serve as codes.
_MOST_LEVELS, _MOST_CODES = 60, 10


def describe_table(table: Table) -> TableProfile:
    columns = [describe_column(table, name) for name in table.frame.columns]
    return TableProfile(name=table.name, rows=len(table.frame), columns=columns)


def describe_column(table: Table, name: str) -> Column:
    """Return a column's profile. Values are listed only where rows share them, and never names or people's ids."""
    values, meaning = table.frame[name], table.meaning(name)
    about = {"name": name, "description": meaning.description, "units": meaning.units}
    missing = int(values.isna().sum())
    numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
    distinct = values.nunique()
    # "Contacts" or "Donors" above small numbers with gaps and ties are counted, not identified.
    is_count = numeric and is_key(name) and name.casefold().endswith("s") and values.max() < 1000
    is_count = is_count and distinct < min(values.count(), values.max() - values.min() + 1)
    if is_unlisted(table, name) and not is_count:
        return Column(**about, kind="text", missing=missing)
    finite = values[np.isfinite(values)] if numeric else values[:0]
    extent = (float(finite.min()), float(finite.max())) if len(finite) else None
    is_scheduled = _is_scheduled(finite.value_counts().sort_index())
    if 0 < distinct <= 3 * _MOST_LEVELS:
        counts = table.labels(name).value_counts()
        shared = len(counts) <= max(values.count() / (4 if numeric else 2), 2 * (values.count() > 2))
        few = len(counts) <= (_MOST_CODES if numeric and not meaning.levels else _MOST_LEVELS)
        if few and (shared or meaning.levels) and not has_own_remark(counts):
            levels = [
                Level(value=value, count=count, meaning=table.level_meaning(name, value))
                for value, count in sorted(counts.items())
            ]
            return Column(
                **about,
                kind="category",
                missing=missing,
                levels=levels,
                range=extent,
                is_scheduled=is_scheduled,
            )
    return Column(
        **about,
        kind="number" if numeric else "text",
        missing=missing,
        range=extent,
        is_scheduled=is_scheduled,
    )


def _is_scheduled(repeats: pd.Series) -> bool:
    """Return whether numbers occur equally often, or begin so and then thin out, as the days of a study do."""
    if len(repeats) < 3 or repeats.iloc[0] < 3:
        return False
    thins_out = repeats.is_monotonic_decreasing and repeats.iloc[1] > 0.9 * repeats.iloc[0]
    return bool(thins_out or repeats.quantile(0.25) > 0.75 * repeats.max())
