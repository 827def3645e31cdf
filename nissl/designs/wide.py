"""A table with a column for each group or condition, as one with a row for each value."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import pandas as pd
from scipy import stats

from nissl.errors import Ambiguous, InputError
from nissl.phrases import listed
from nissl.selection.columns import columns_of
from nissl.study.hints import Hint, hint_of, named_as_individuals, suggests_control, suggests_numbering
from nissl.study.stated import StatedMeaning, stated_for
from nissl.tables.cells.ids import is_id_name
from nissl.tables.matching import TIME_WORDS, words
from nissl.tables.table import Meaning, Table

GROUP, VALUE = "column", "value"
# Hints in the names: one individual is measured at several times, but has only one genotype.
_TIMES = rf"{TIME_WORDS}|\b(t|d|left|right|ipsi|contra)\b"
_GENOTYPES = r"\b(wt|wild ?type|ko|knock ?out|het|mutant|tg|males?|females?|patients?)\b"


def group_columns(table: Table, measures: Sequence[str], usual: str) -> list[str]:
    """Return the columns that are themselves the groups, or none if some other column can hold them.

    Columns that nobody named count only if one is called like a group, since they may be unlike measures.
    """
    numbers = table.frame.select_dtypes("number")
    varying = [
        name for name in numbers.columns if numbers[name].nunique() > 1 and not suggests_numbering(name)
    ]
    names = [table.column(name) for name in measures] or varying
    others = [name for name in columns_of(table, "groups") if name not in names and name not in _ids(table)]
    if any(table.frame[name].dtype.kind == "O" or re.fullmatch(usual, words(name)) for name in others):
        return []
    are_groups = measures or _hint(_GENOTYPES, names) or any(map(suggests_control, names))
    return names if len(names) > 1 and are_groups else []


def pairing_of(table: Table, columns: Sequence[str], pairing: str, named: Sequence[str] = ()) -> str:
    """Return the pairing that was given or stated, "paired" if other columns describe each row, or else "found".

    A row with a group or a sex is one individual. `named` are the question's factors and covariates.
    """
    if pairing != "found":
        return pairing
    if stated := next(filter(None, (stated_for(table, name).pairing for name in table.frame)), ""):
        return stated
    ids, about = _ids(table), {table.column(name) for name in named}
    about |= {name for name, values in table.frame.items() if values.dtype.kind not in "iuf"}
    about -= {*columns, *ids}
    is_described = any(table.frame[name].nunique() > 1 and not table.is_origin(name) for name in about)
    numbers = table.frame[list(columns)]
    if not is_described or numbers.notna().sum(axis=1).max() < 2 or _ids_by_column(table, columns):
        return "found"
    if _hint(_GENOTYPES, columns):
        raise Ambiguous("Are the values in a row from one individual?", "pairing", ["paired", "unpaired"])
    _require_complete_pairs(numbers)
    return "paired"


def stacked(table: Table, columns: Sequence[str], pairing: str, keep: Sequence[str] = ()) -> Table:
    """Return a row for each value of these columns: "column" says which, and "value" holds the number.

    A row's values are one individual's if it has an id, or if `pairing` says so. Raises Ambiguous where in doubt.
    The columns themselves are dropped, but for those in `keep`.
    """
    numbers = pd.DataFrame({table.column(name): table.numbers(name) for name in columns})
    _require_whole_headings(table, list(numbers))
    table = _with_named_ids(table, keep)
    frame, ids = table.frame, _ids(table)
    whose = _ids_by_column(table, list(numbers))
    has_own_ids = bool(whose)
    if pairing == "found" and not has_own_ids and numbers.notna().sum(axis=1).max() > 1:
        if ids:
            _require_complete_pairs(numbers)
            require_known_pairing(frame[ids[0]], list(numbers))
        elif _hint(_TIMES, list(numbers)) or _go_together(numbers):
            raise Ambiguous("Are the values in a row from one individual?", "pairing", ["paired", "unpaired"])
    parts, others = [], frame.drop(columns=[name for name in numbers if name not in (*keep, *ids)])
    for name, values in numbers.items():
        part = others.assign(**{GROUP: name, VALUE: values})
        if has_own_ids:
            own = table.labels(whose[name])
            part = part.drop(columns=ids).assign(individual=own if pairing == "paired" else f"{name} " + own)
        elif not named_as_individuals(frame.columns) and (ids or pairing == "paired"):
            part = part.assign(individual=_individuals(table))
        # The empty cells below a shorter column are no missing values.
        parts.append(part if pairing == "paired" else part.loc[: values.last_valid_index()])
    is_paired = pairing == "paired" or (pairing == "found" and bool(ids) and not has_own_ids)
    meanings = table.meanings | _meanings(table, list(numbers), is_paired)
    return Table(table.name, pd.concat(parts, ignore_index=True), meanings)


def are_headings(table: Table, names: Sequence[str]) -> bool:
    """Return whether these names are no columns, but the headings that became the levels of `group`."""
    if len(names) < 2 or "group" not in table.frame:
        return False
    asked = {name.strip().casefold() for name in names}
    levels = set(table.labels("group").dropna().str.casefold())
    return asked <= levels and asked.isdisjoint(map(str.casefold, table.frame.columns))


def paired_by_place(table: Table, groups: Sequence[str]) -> Table:
    """Return the table in which the first column under each heading is one individual, the second another, and so on.

    A table that was not read from such headings is returned as it is.
    """
    frame = table.frame
    if not {"group", "individual"} <= set(frame.columns):
        return table
    parts = table.labels("individual").str.extract(r"^(.*) (\d+)$")
    if not parts[0].eq(table.labels("group")).all():
        return table
    places = parts[1].groupby(parts[0]).agg(frozenset)
    chosen = places[places.index.str.casefold().isin([each.casefold() for each in groups])]
    if (places if chosen.empty else chosen).nunique() > 1:
        raise InputError(
            "The headings do not have the same columns filled, so these cannot be paired by place."
        )
    return replace(table, frame=frame.assign(individual="column " + parts[1]))


def _individuals(table: Table) -> pd.Series:
    """Return whose each row is: the coarsest id that rows share, or else a number for each row."""
    frame = table.frame
    shared = [name for name in _ids(table) if 1 < frame[name].nunique() < frame[name].count()]
    if shared := [name for name in shared if hint_of(name).is_id]:
        return table.labels(min(shared, key=hint_of))
    return pd.Series(range(len(frame)), frame.index)


def _require_whole_headings(table: Table, columns: Sequence[str]) -> None:
    """Refuse a column that is only the first of several under its heading."""
    for name, following in pairwise(table.frame.columns):
        is_shared = re.fullmatch(rf"{re.escape(name)}\.1|column_\d+", following)
        has_numbers = table.frame[following].dtype.kind in "iuf" and table.frame[following].notna().any()
        if name in columns and following not in columns and is_shared and has_numbers:
            raise InputError(
                f"The heading {name} stands over several columns, and the first alone would not stand for them. "
                "Give each column a name of its own, or save the table with a row for each value."
            )


def _with_named_ids(table: Table, keep: Sequence[str]) -> Table:
    """Return the table in which a column of "Cell 1", "Cell 2" that has no heading is called "cell"."""
    for name in table.frame.filter(regex=r"^column_\d+$"):
        nouns = table.labels(name).dropna().str.extract(r"^(\D+?)[\W_]*\d+$")[0].str.casefold()
        if name in keep or nouns.nunique() != 1 or nouns.isna().any():
            continue
        noun = nouns.iloc[0]
        if hint_of(noun) <= Hint.PART and noun not in map(str.casefold, table.frame.columns):
            table = replace(table, frame=table.frame.rename(columns={name: noun}))
    return table


def _meanings(table: Table, columns: list[str], is_paired: bool) -> dict[str, Meaning]:
    """Return what "column" and "value" are called in answers, with what is known of all the stacked columns."""
    stated = [stated_for(table, name).fields for name in columns]
    shared = {key: said for key, said in stated[0].items() if all(each.get(key) == said for each in stated)}
    value = StatedMeaning(fields={"label": _measure_name(columns, is_paired), **shared})
    for name in columns:
        value = value.joined(replace(table.meaning(name), levels={}))
    factor = "group"
    if is_paired:
        factor = "time" if _hint(TIME_WORDS, columns) else "condition"
    if factor in map(str.casefold, table.frame.columns):
        factor = listed(columns, "or", most=3)
    return {VALUE: value, GROUP: StatedMeaning(fields={"label": factor})}


def _measure_name(columns: list[str], is_paired: bool) -> str:
    """Return the words that the columns' names share, such as "weight", or else a name for them all."""
    first, *others = (re.findall(r"[^\W\d_]{3,}", re.sub(r"\(.*\)", "", name)) for name in columns)
    shared = [word for word in first if all(word in each for each in others) and not _hint(_TIMES, [word])]
    if shared:
        return " ".join(shared)
    if not is_paired:
        return "measurement"
    span = listed(columns) if len(columns) == 2 else f"{columns[0]} to {columns[-1]}"
    return f"measurement at {span}"


def _ids_by_column(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """Return the ids to the left of each column, or nothing if the columns do not have ids of their own."""
    ids = _ids(table)
    before = {name: [each for each in ids if each in table.frame.loc[:, :name]] for name in columns}
    whose = {name: (own or ids)[-1] for name, own in before.items() if ids}
    return whose if len(set(whose.values())) > 1 else {}


def require_known_pairing(ids: pd.Series, groups: Sequence[str]) -> None:
    """Raise Ambiguous if ids that recur in these groups may only count each group's members."""
    numbers = pd.to_numeric(pd.Series(ids.dropna().unique()), errors="coerce")
    is_count = sorted(numbers.fillna(-1)) == list(range(1, len(numbers) + 1))
    if _hint(_GENOTYPES, groups) or (is_count and not _hint(_TIMES, groups)):
        question = f"The groups have the same ids in {ids.name}. Are they the same individuals?"
        raise Ambiguous(question, "pairing", ["paired", "unpaired"])


def _require_complete_pairs(numbers: pd.DataFrame) -> None:
    """Raise Ambiguous if the columns are filled so unevenly that they may be separate lists, despite the ids."""
    given = numbers.dropna(how="all").notna()
    # One who drops out leaves a gap anywhere; a shorter list only ends sooner.
    is_shorter = any(not own.all() and own.is_monotonic_decreasing for _, own in given.items())
    if is_shorter or given.all(axis=1).mean() < 0.8:
        counts = listed(f"{name} has {count}" for name, count in given.sum().items())
        question = (
            f"The columns differ in length: {counts} values. Are the values in a row from one individual?"
        )
        raise Ambiguous(question, "pairing", ["paired", "unpaired"])


def _ids(table: Table) -> list[str]:
    plain = {name: re.sub(r"\.\d+$", "", name) for name in table.frame.columns}
    found = [name for name, own in plain.items() if is_id_name(own) or suggests_numbering(name)]
    return [name for name in found if table.frame[name].notna().any()]


def _hint(pattern: str, names: Sequence[str]) -> bool:
    return any(re.search(pattern, words(name)) for name in names)


def _go_together(numbers: pd.DataFrame) -> bool:
    """Return whether two columns rise and fall together, as independent groups would not."""
    pairs = (numbers[[one, other]].dropna() for one, other in combinations(numbers.columns[:4], 2))
    varied = (each.to_numpy().T for each in pairs if len(each) > 3 and each.nunique().min() > 1)
    return any(stats.pearsonr(*each, alternative="greater").pvalue < 0.001 for each in varied)
