"""Reading a source's plain files, and recognising what their tables and arrays are."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from nissl import privacy
from nissl.data.dataset import Dataset
from nissl.data.plain import matrices
from nissl.data.plain.formats import event_files, name_lists, prism, records, spss, unread, volumes
from nissl.data.plain.formats.arrays import Array, pickle_refusal, read_numpy
from nissl.data.plain.formats.h5ad import read_h5ad
from nissl.data.plain.formats.matlab import read_matlab
from nissl.data.plain.morphologies import Morphology
from nissl.data.plain.networks import Network, network_in
from nissl.data.plain.traces import Traces, clocks_in, trace_sets_in
from nissl.data.plain.transcripts import read_counts, samples, tenx
from nissl.data.plain.transcripts.expression import Expression, expression_in, without_bookkeeping
from nissl.errors import InputError
from nissl.files.listing import COMPANION_SUFFIXES, is_placeholder, matrix_lists, parsing, require_content
from nissl.phrases import listed
from nissl.tables import spreadsheets
from nissl.tables.matching import annotations
from nissl.tables.sheets.stacking import stack_files
from nissl.tables.table import Table

_DELIMITED = (*spreadsheets.SUFFIXES, *spreadsheets.SPACED, *spreadsheets.GZIPPED)
_PARQUET = (".parquet", ".pqt", ".pq")
_ARRAYS = (".npy", ".npz", ".mat")
_BY_THEMSELVES = (
    *_DELIMITED,
    *_PARQUET,
    *prism.SUFFIXES,
    *spss.PROGRAMS,
    ".json",
    ".jsonl",
    *_ARRAYS,
    ".h5ad",
    ".swc",
)
SUFFIXES = (*_BY_THEMSELVES, ".mtx", ".mtx.gz")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pck")
_NO_DATA = re.compile(
    r"(read_?me|licen[cs]e|copying|changes|changelog|citation|authors|requirements|(md5|sha\d+)sums?|checksums?)"
    r"([-_]\w+)?(\.(txt|cff|bib))?|.*\.(md|rst|md5|sha\d+)|dandiset\.yaml|dataset_description\.json"
    r"|.*_(i?eeg|meg|events|channels|electrodes|coordsystem|scans|sessions|beh)\.json",
    re.I,
)
_COMPANIONS = (".json", *COMPANION_SUFFIXES)
# BIDS keeps these signals with no header, and they can be as large as the recordings.
_LONG_SERIES = re.compile(r".*(sub|task)-.*_(physio|physioevents|stim)\.tsv\.gz")
_MOST_EXPLAINED = 5
# A table with a clock and no more rows than this may list visits as well as samples.
_MOST_VISITS = 40


@dataclass
class _Content:
    """What one file holds."""

    tables: list[Table] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    expression: list[Expression] = field(default_factory=list)
    morphologies: list[Morphology] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def tables_in(file: Path) -> list[Table]:
    """Return the tables that Nissl takes from a file, not yet blanked, or none for a file of another kind.

    An array of text and a list of names are each a table of one column. Raises InputError if the file is damaged.
    """
    if _ending(file) not in _BY_THEMSELVES:
        return []
    # As a table, a list with no header loses its first name to the header, or has no rows.
    names = name_lists.names_in(file)
    tables = [_as_column(names.as_array())] if names and names.alone and not names.header else []
    try:
        content = _read(file, file.name) or _Content()
    except InputError:
        if tables:
            return tables
        raise
    with parsing(file.name):
        return [*content.tables, *tables, *(_as_column(each) for each in content.arrays if each.is_text)]


def read_files(data: Dataset, files: list[Path], taken: set[Path], root: Path) -> dict[Path, list[Array]]:
    """Add tables, morphologies and expression to `data`. Return the arrays, by the folder or file they share."""
    stems = {
        each.with_name(each.name[: len(each.name) - len(_ending(each))])
        for each in (*files, *taken)
        if each.suffix.lower() not in _COMPANIONS
    }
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
    names = {
        file: file.name if namesakes[file.name] == 1 else file.relative_to(root).as_posix() for file in wanted
    }
    problems: dict[Path, str] = {}
    used = _add_read_counts(data, wanted, root, problems)
    joined = list(data.expression)
    used |= _add_tenx(data, names, root, problems)
    joined += [each for each in data.expression if "sample" in each.cells]
    contents: dict[Path, _Content | None] = {}
    events = event_files.read_together(names)
    for file in (each for each in wanted if each not in used):
        if file in events:
            contents[file] = _Content(tables=[events[file]])
            continue
        # Recordings without their participants would be analysed as if nothing were known of them.
        essential = file == data.path or (
            bool(taken) and file.stem.casefold() == "participants" and file.suffix != ".json"
        )
        if _ending(file) in SUFFIXES and not essential and is_placeholder(file):
            data.not_downloaded.append(names[file])
            data.pointers.append(file)
            continue
        try:
            is_read = file == data.path or not _LONG_SERIES.fullmatch(file.name)
            contents[file] = _read(file, names[file]) if is_read else None
        except InputError as error:
            if essential:
                raise
            problems[file] = str(error)
    _add_names(contents, problems)
    arrays: dict[Path, list[Array]] = defaultdict(list)
    for file, content in contents.items():
        if content:
            data.files.append(file)
            data.tables += content.tables
            data.expression += content.expression
            data.morphologies += content.morphologies
            data.warnings += [*content.warnings, *(note for table in content.tables for note in table.notes)]
            arrays[file.parent if file.suffix.lower() == ".npy" else file] += content.arrays
    data.tables += list(filter(None, (samples.table_from_names(each, data.tables) for each in joined)))
    data.warnings += list(problems.values())[:_MOST_EXPLAINED]
    if others := [names[file] for file in list(problems)[_MOST_EXPLAINED:]]:
        data.warnings.append(f"These cannot be read either: {listed(others, most=20)}.")
    unknown = [file for file, content in contents.items() if not content]
    data.warnings += unread.left_out(unknown, is_all=not (taken or used or data.files))
    data.unread = unread.data_among(unknown)
    if pointers := data.not_downloaded:
        data.warnings.append(
            f"{listed(pointers, most=3)} {'are' if pointers[1:] else 'is'} not downloaded. "
            "Get the content with `datalad get`, `git annex get` or `git lfs pull`."
        )
    return arrays


def _ending(file: Path) -> str:
    """Return a file's ending in lower case, with the one before .gz.

    >>> _ending(Path("a.b.CSV")), _ending(Path("a.b.csv.gz"))
    ('.csv', '.csv.gz')
    """
    if file.name.lower().endswith(spreadsheets.QDEC):
        return ".tab"
    return "".join(file.suffixes[-2:] if file.suffix.lower() == ".gz" else [file.suffix]).lower()


def _read(file: Path, name: str) -> _Content | None:
    """Return what the file holds, or None if it is of no kind that Nissl reads."""
    ending, content = _ending(file), _Content()
    if ending in _PICKLES:
        raise InputError(pickle_refusal(name))
    with parsing(name):
        if volumes.is_volume(file) and not is_placeholder(file):
            return _Content(arrays=[volumes.read_volume(file, name)])
        if ending not in _BY_THEMSELVES:
            return None
        require_content(file)
        if ending == ".swc":
            content.morphologies.append(Morphology(name, file))
        elif ending == ".h5ad":
            expression, content.tables = read_h5ad(file, name, content.warnings)
            content.expression.append(expression)
        elif ending in _ARRAYS:
            found = (read_matlab if ending == ".mat" else read_numpy)(file, name, content.warnings)
            content.tables, others = records.tables_among(found)
            # Names and times that make up a table still label the matrices beside them.
            content.arrays = found if any(len(each.shape) == 2 for each in others) else others
        else:
            content.tables = _tables(file, name, content.warnings)
            return content if content.tables else None
    return content


def _tables(file: Path, name: str, warnings: list[str]) -> list[Table]:
    ending = _ending(file)
    if ending in _PARQUET:
        return [records.read_parquet(file, name)]
    if ending in prism.SUFFIXES:
        return prism.read_prism(file, name, warnings)
    if ending in spss.PROGRAMS:
        return [spss.read_labelled(file, name)]
    if ending not in _DELIMITED:
        return records.read_json(file, name)
    if ending.startswith(".txt") and not spreadsheets.is_delimited(file):
        return []
    return [replace(each, name=name + each.name[len(file.name) :]) for each in spreadsheets.read_tables(file)]


def _add_tenx(data: Dataset, names: dict[Path, str], root: Path, problems: dict[Path, str]) -> set[Path]:
    """Add the 10x samples as one matrix, and return their files."""
    found = [file for file in names if tenx.is_matrix(file)]
    read = {}
    for sample, file in tenx.one_for_each_sample(found, root, data.warnings).items():
        if is_placeholder(file):
            data.not_downloaded.append(names[file])
            continue
        try:
            with parsing(names[file]):
                read[sample] = tenx.read_sample(file, names[file])
            name = names[file] if len(read) == 1 else "10x counts"
        except InputError as error:
            problems[file] = str(error)
    if read:
        data.expression += tenx.joined(read, name, data.warnings)
    return {*found, *(each for file in found for each in matrix_lists(file).values())}


def _add_read_counts(data: Dataset, files: list[Path], root: Path, problems: dict[Path, str]) -> set[Path]:
    """Add the files of HTSeq or STAR as one matrix, and return them."""
    found = {file: rows for file in files if (rows := read_counts.counts_in(file)) is not None}
    if len(found) < 2:
        return set()
    usual = Counter(rows.shape for rows in found.values()).most_common(1)[0][0]
    for file in (file for file, rows in found.items() if rows.shape != usual):
        problems[file] = f"{file.name} is left out, as it lists other genes than most files of counts."
    alike = {file: rows for file, rows in found.items() if file not in problems}
    with _or_warning(data.warnings, "The files of counts"):
        data.expression.append(read_counts.joined(alike, root, "read counts", data.warnings))
        data.files += alike
    return set(found)


def _add_names(contents: dict[Path, _Content | None], problems: dict[Path, str]) -> None:
    """Give each bare matrix the names that a file beside it lists. A file with nothing else is then no table."""
    bare = {file: own for file, content in contents.items() if content and (own := _bare_matrices(content))}
    folders, used = {file.parent for file in bare}, []
    lists: dict[Path, list[name_lists.NameList]] = defaultdict(list)
    for file in (*contents, *problems):
        if file.parent in folders and file not in bare and (names := name_lists.names_in(file)):
            lists[file.parent].append(names)
    for file, content in contents.items():
        for matrix in bare.get(file, []):
            if content and (found := name_lists.lists_for(matrix, lists[file.parent], content.warnings)):
                named = replace(matrix, labels=tuple(each.as_array() for each in found))
                content.arrays = [*(each for each in content.arrays if each is not matrix), named]
                sources = listed(each.file.name for each in found)
                content.warnings.append(f"The names for {matrix.name} are taken from {sources}, in order.")
                used += [each.file for each in found if each.alone]
    for file in used:
        contents[file] = _Content()
        problems.pop(file, None)


def _bare_matrices(content: _Content) -> list[Array]:
    if any(each.is_text for each in content.arrays):
        return []
    arrays = [each for each in content.arrays if len(each.shape) == 2 and each.is_numeric]
    return [*arrays, *filter(None, map(name_lists.bare_matrix, content.tables))]


def recognise(data: Dataset, arrays: dict[Path, list[Array]]) -> None:
    """Add the networks, traces and expression that the tables and arrays hold.

    Call it once tables are blanked, so that what is made of them holds no identifier either.
    """
    labelled = {each.name for found in arrays.values() for each in found}
    for table in data.tables:
        with _or_warning(data.warnings, table.name):
            if network := _network(table, data):
                data.networks.append(network)
            elif trace_sets := trace_sets_in(table):
                data.traces += trace_sets
            elif not table.name.endswith(".h5ad:var") and (expression := expression_in(table, data.warnings)):
                data.expression.append(expression)
            elif table.name in labelled:
                continue
            elif isinstance(bare := matrices.in_bare_table(table), Network):
                data.networks.append(_with_node_labels(bare, data))
            elif bare:
                data.traces.append(bare)
    for found in arrays.values():
        beside = []
        for array in found:
            with _or_warning(data.warnings, array.name):
                beside.append(_blanked(array))
        vectors = [each for each in beside if len(each.shape) < 2]
        for array in beside:
            with _or_warning(data.warnings, array.name):
                _add_array(data, array, [*vectors, *map(_blanked, array.labels)])
    data.expression = [
        samples.annotated(without_bookkeeping(each, data.warnings), data.tables, data.warnings)
        for each in data.expression
    ]
    _stack_files(data)


def _stack_files(data: Dataset) -> None:
    """Read files with the same columns as one table, unless they are other data or describe other data."""
    others = (data.recordings, data.sessions, data.networks, data.expression, data.morphologies, data.arrays)
    if any(others) or any(each.samples > _MOST_VISITS for each in data.traces) or not data.path.is_dir():
        return
    paths = [PurePosixPath(file.relative_to(data.root).as_posix()) for file in data.files]
    by_name = {name: path for path in paths for name in (path.name, str(path))}
    series = {each.name for each in data.tables if clocks_in(each)}
    data.tables = stack_files(data.tables, by_name, data.path.name, series)
    data.warnings += [each.notes[-1] for each in data.tables if each.files]


@contextmanager
def _or_warning(warnings: list[str], name: str) -> Iterator[None]:
    try:
        with parsing(name):
            yield
    except InputError as error:
        warnings.append(str(error))


def _add_array(data: Dataset, array: Array, vectors: list[Array]) -> None:
    match matrices.recognise(array, vectors):
        case Traces() as traces:
            data.traces.append(traces)
        case Network() as network:
            nodes, listing, matched, _ = annotations(list(network.nodes.index), data.tables)
            described = replace(network, nodes=nodes, node_table=listing, matched=matched)
            data.networks.append(described if array.labels and listing else network)
        case Expression() as expression:
            data.expression.append(expression)
        case None:
            data.arrays.append(array)


def _with_node_labels(network: Network, data: Dataset) -> Network:
    """Return the network with the labels of the one list that has a word for each of its unnamed nodes."""
    lists = [each for each in data.tables if each.frame.shape == (len(network.nodes), 1)]
    if len(lists) != 1 or (labels := lists[0].frame.iloc[:, 0]).dtype.kind != "O":
        return network
    data.warnings.append(
        f"The labels of the nodes of {network.name} are taken from {lists[0].name}, in order."
    )
    nodes = network.nodes.assign(**{str(labels.name).replace("column_1", "label"): labels.to_numpy()})
    return replace(network, nodes=nodes, node_table=lists[0].name, matched=len(nodes))


def _network(table: Table, data: Dataset) -> Network | None:
    try:
        return network_in(table, (each for each in data.tables if each.name != table.name), data.warnings)
    except InputError as error:
        data.warnings.append(f"{table.name} is read only as a table, not as a network. {error}")
        return None


def _as_column(array: Array) -> Table:
    return Table(array.name, pd.DataFrame({array.variable: array.values.ravel().astype(str)}))


def _blanked(array: Array) -> Array:
    """Return the array de-identified, as a column of text would be."""
    if not array.is_text:
        return array
    table = privacy.blank(_as_column(array))
    return Array.of(array.name, table.frame.iloc[:, 0].fillna("").to_numpy().astype(str).reshape(array.shape))
