"""Reading a source's plain files, and recognising what their tables and arrays are."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from nissl import privacy
from nissl.data import spreadsheets
from nissl.data.dataset import Dataset
from nissl.data.files import is_placeholder, require_content
from nissl.data.plain import matrices, records, volumes
from nissl.data.plain.arrays import Array, pickle_refusal, read_numpy
from nissl.data.plain.expression import Expression, expression_in
from nissl.data.plain.h5ad import read_h5ad
from nissl.data.plain.ids import annotations
from nissl.data.plain.matlab import read_matlab
from nissl.data.plain.morphologies import Morphology
from nissl.data.plain.networks import Network, network_in
from nissl.data.plain.traces import Traces, traces_in
from nissl.data.tables import Table
from nissl.errors import InputError
from nissl.phrases import counted, listed

_DELIMITED = (*spreadsheets.SUFFIXES, *spreadsheets.SPACED)
SUFFIXES = (*_DELIMITED, ".parquet", ".json", ".jsonl", ".npy", ".npz", ".mat", ".h5ad", ".swc")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pck")
_NO_DATA = re.compile(
    r"(read_?me|licen[cs]e|copying|changes|changelog|citation|authors|requirements|(md5|sha\d+)sums?|checksums?)"
    r"([-_]\w+)?(\.(txt|cff|bib))?|.*\.(md|rst|md5|sha\d+)|dandiset\.yaml|dataset_description\.json"
    r"|.*_(i?eeg|meg|events|channels|electrodes|coordsystem|scans|sessions|beh)\.json",
    re.I,
)
_COMPANIONS = (".json", ".fdt", ".eeg", ".vmrk", ".dat")


def read_files(data: Dataset, files: list[Path], taken: set[Path], root: Path) -> dict[Path, list[Array]]:
    """Add tables, morphologies and AnnData to `data`. Returns the arrays, by the folder or file they share."""
    stems = {each.with_suffix("") for each in (*files, *taken) if each.suffix.lower() not in _COMPANIONS}
    wanted = [
        file
        for file in files
        if file == data.path
        or not (
            _NO_DATA.fullmatch(file.name)
            or (file.suffix.lower() in _COMPANIONS and file.with_suffix("") in stems)
        )
    ]
    namesakes = Counter(file.name for file in wanted)
    arrays: dict[Path, list[Array]] = defaultdict(list)
    unknown, problems = [], []
    for file in wanted:
        name = file.name if namesakes[file.name] == 1 else file.relative_to(root).as_posix()
        essential = file == data.path or (file.stem.casefold() == "participants" and file.suffix != ".json")
        if file.suffix.lower() in SUFFIXES and not essential and is_placeholder(file):
            data.not_downloaded.append(name)
            continue
        try:
            if _read(data, file, name, arrays[file.parent if file.suffix.lower() == ".npy" else file]):
                data.files.append(file)
            else:
                unknown.append(file)
        except InputError as error:
            if essential:
                raise
            problems.append(str(error))
    data.warnings += problems[:5]
    if problems[5:]:
        data.warnings.append(f"{counted(len(problems) - 5, 'other file')} cannot be read either.")
    data.warnings += _left_out(unknown, data.not_downloaded)
    return arrays


def _read(data: Dataset, file: Path, name: str, arrays: list[Array]) -> bool:
    """Whether the file holds anything that can be read."""
    suffix = file.suffix.lower()
    tables: list[Table] = []
    if suffix in _PICKLES:
        raise InputError(pickle_refusal(name))
    if volumes.is_volume(file) and not is_placeholder(file):
        arrays.append(volumes.read_volume(file, name))
        return True
    if suffix not in SUFFIXES:
        return False
    require_content(file)
    if suffix == ".swc":
        data.morphologies.append(Morphology(name, file))
    elif suffix == ".h5ad":
        expression, tables = read_h5ad(file, name, data.warnings)
        data.expression.append(expression)
    elif suffix in (".npy", ".npz", ".mat"):
        found = (read_matlab if suffix == ".mat" else read_numpy)(file, name, data.warnings)
        tables, others = records.tables_among(found)
        # Names and times that make up a table still label the matrices beside them.
        arrays += found if any(len(each.shape) == 2 for each in others) else others
    else:
        tables = _tables(file, name)
        if not tables:
            return False
    data.tables += tables
    data.warnings += [note for table in tables for note in table.notes]
    return True


def _tables(file: Path, name: str) -> list[Table]:
    suffix = file.suffix.lower()
    if suffix == ".parquet":
        return [records.read_parquet(file, name)]
    if suffix not in _DELIMITED:
        return records.read_json(file, name)
    if suffix == ".txt" and not spreadsheets.is_delimited(file):
        return []
    return [replace(each, name=name + each.name[len(file.name) :]) for each in spreadsheets.read_tables(file)]


def _left_out(unknown: list[Path], pointers: list[str]) -> list[str]:
    warnings = []
    if zips := [file.name for file in unknown if file.suffix.lower() == ".zip"]:
        warnings.append(f"Not unpacked: {listed(zips)}. Name a zip by itself, or unpack it first.")
    kinds = Counter(
        file.suffix.lower() or "with no ending" for file in unknown if file.suffix.lower() != ".zip"
    )
    if kinds:
        which = listed(f"{count:,} {suffix}" for suffix, count in kinds.most_common())
        advice = " Save .xls and .ods workbooks as .xlsx." * bool({".xls", ".ods"} & kinds.keys())
        warnings.append(
            f"Left out: {counted(kinds.total(), 'file')} with no data that Nissl reads ({which}).{advice}"
        )
    if pointers:
        warnings.append(
            f"{listed(pointers, most=3)} {'are' if pointers[1:] else 'is'} not downloaded. "
            "Get the content with `datalad get`, `git annex get` or `git lfs pull`."
        )
    return warnings


def recognise(data: Dataset, arrays: dict[Path, list[Array]]) -> None:
    """To be called once tables are blanked, so that what is made of them holds no identifier either."""
    for table in data.tables:
        if network := _network(table, data):
            data.networks.append(network)
        elif traces := traces_in(table):
            data.traces.append(traces)
        elif not table.name.endswith(".h5ad:var") and (expression := expression_in(table)):
            data.expression.append(expression)
    data.expression = [_annotated(each, data) for each in data.expression]
    for found in arrays.values():
        beside = [_blanked(each) for each in found]
        vectors = [each for each in beside if len(each.shape) < 2]
        for array in beside:
            match matrices.recognise(array, vectors):
                case Traces() as traces:
                    data.traces.append(traces)
                case Network() as network:
                    data.networks.append(network)
                case Expression() as expression:
                    data.expression.append(expression)
                case None:
                    data.arrays.append(array)


def _network(table: Table, data: Dataset) -> Network | None:
    try:
        return network_in(table, _others(data.tables, table.name), data.warnings)
    except InputError as error:
        data.warnings.append(f"{table.name} is read only as a table, not as a network. {error}")
        return None


def _others(tables: list[Table], name: str) -> Iterator[Table]:
    return (each for each in tables if each.name != name)


def _annotated(expression: Expression, data: Dataset) -> Expression:
    ids = list(expression.cells.index)
    if expression.cell_table:
        own = [each.frame for each in data.tables if each.name == expression.cell_table]
        return replace(expression, cells=own[0].iloc[:, 1:].set_axis(ids)) if own else expression
    cells, listing, matched, _ = annotations(ids, _others(data.tables, expression.name))
    if not listing:
        return expression
    if matched < len(ids):
        data.warnings.append(
            f"{listing} lists only {matched:,} of the {len(ids):,} cells of {expression.name}."
        )
    own_columns = expression.cells.drop(columns=cells.columns, errors="ignore")
    return replace(
        expression, cells=pd.concat([cells, own_columns], axis=1), cell_table=listing, matched=matched
    )


def _blanked(array: Array) -> Array:
    """An array of text is a column like any other."""
    if not array.is_text:
        return array
    column = array.variable
    table = privacy.blank(Table(array.name, pd.DataFrame({column: array.values.ravel().astype(str)})))
    return Array.of(array.name, table.frame.iloc[:, 0].fillna("").to_numpy().astype(str).reshape(array.shape))
