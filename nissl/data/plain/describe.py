"""From what plain files hold to its profile, whose size does not grow with theirs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from nissl import privacy
from nissl.data.columns import describe_table
from nissl.data.dataset import Dataset
from nissl.data.plain import layouts
from nissl.data.plain.formats.name_lists import bare_matrix
from nissl.data.plain.morphologies import Morphology
from nissl.data.plain.networks import Network
from nissl.data.plain.traces import Traces
from nissl.data.plain.transcripts.expression import Expression
from nissl.data.plain.transcripts.genes import without_version
from nissl.errors import InputError
from nissl.files.listing import duplicates, parsing
from nissl.phrases import counted, listed, number
from nissl.profile import Profile, TableProfile
from nissl.profile.plain import (
    ArrayProfile,
    ExpressionProfile,
    MorphologyProfile,
    NetworkProfile,
    TracesProfile,
)
from nissl.tables.matching import match
from nissl.tables.table import Table

MOST_LISTED = 20
MOST_COLUMNS, _MOST_IN_ONE_TABLE = 100, 1000
MOST_NAMES = 2000
_MOST_PANELS = 200
_MOST_VALUES, _AT_ONCE = 10**8, 100
_Item = TypeVar("_Item", Traces, Network, Expression)
_Profile = TypeVar("_Profile")


def describe_plain(data: Dataset, unreadable: list[str], warnings: list[str]) -> Profile:
    """Return the profile that the plain files would have by themselves."""
    tables = _first_tables(data.tables)
    read = {name for each in data.acquisitions if each.is_certain for name in each.tables}
    matrices = {each.table or each.name for each in data.traces} | {each.name for each in data.expression}
    matrices |= {each.name for each in data.networks if each.name in _bare(tables)}
    morphologies = _morphologies(data.morphologies, unreadable, warnings)
    counts = {
        "expression": len(data.expression),
        "morphologies": len(morphologies),
        "traces": len(data.traces),
        "networks": len(data.networks),
        "tables": len(data.tables),
        "arrays": len(data.arrays),
        "morphology_nodes": sum(each.nodes for each in morphologies),
    }
    subjects, sessions = _subjects_and_sessions(data.tables)
    if copies := duplicates(data.files):
        named = (" and ".join(str(file.relative_to(data.path)) for file in each[:3]) for each in copies)
        warnings.append(f"Files with identical content: {listed(named, most=3)}.")
    if len(tables) < len(data.tables):
        warnings.append(
            f"Only the first {len(tables)} of {len(data.tables)} tables are described and checked."
        )
    if any(len(kind) > MOST_LISTED for kind in (data.traces, data.networks, data.expression)):
        warnings.append(f"Only the first {MOST_LISTED} of each kind of matrix are described and checked.")
    return Profile(
        kind=next((kind for kind, count in counts.items() if count), "not downloaded"),
        name=data.path.name,
        subjects=subjects,
        recordings=len(data.traces) or sessions,
        counts={kind: count for kind, count in counts.items() if count},
        tables=[_table(each, each.name in matrices, warnings) for each in tables],
        layouts=[layouts.layout(each, _blanked(each)) for each in tables],
        links=layouts.links(tables, data.expression)[:MOST_LISTED],
        traces=_described(data.traces, partial(_traces, read), unreadable, warnings),
        networks=_described(data.networks, _network, unreadable, warnings),
        morphologies=morphologies[:MOST_LISTED],
        neuron_folders=sorted({each.file.parent.name for each in data.morphologies})[:MOST_LISTED],
        expression=_described(data.expression, _expression, unreadable, warnings),
        arrays=[
            ArrayProfile(name=each.name, shape=each.shape, dtype="text" if each.is_text else each.dtype.name)
            for each in data.arrays[:MOST_LISTED]
        ],
    )


def _first_tables(tables: list[Table]) -> list[Table]:
    """Return the tables to describe. The panels of a workbook are many but small, so more of them fit."""
    first = tables[:MOST_LISTED]
    columns = sum(min(each.frame.shape[1], MOST_COLUMNS) for each in first)
    for table in tables[MOST_LISTED:_MOST_PANELS]:
        columns += min(table.frame.shape[1], MOST_COLUMNS)
        if ":" not in table.name or columns > MOST_LISTED * MOST_COLUMNS:
            break
        first.append(table)
    return first


def _bare(tables: list[Table]) -> set[str]:
    return {each.name for each in tables if bare_matrix(each)}


def _described(
    items: Sequence[_Item],
    describe: Callable[[_Item, list[str]], _Profile],
    unreadable: list[str],
    warnings: list[str],
) -> list[_Profile]:
    """Return the profiles of the first items. Damage in a matrix shows only now, when its values are read."""
    found = []
    for each in items[:MOST_LISTED]:
        try:
            with parsing(each.name):
                found.append(describe(each, warnings))
        except InputError as error:
            unreadable.append(str(error))
    return found


def _subjects_and_sessions(tables: list[Table]) -> tuple[int, int]:
    """Count the subjects and sessions of all tables. A subject that several list counts once."""
    subjects: set[str] = set()
    sessions: set[tuple[str, str]] = set()
    for table in tables:
        if "subject" in (ids := layouts.level_columns(table)):
            labels = table.labels(ids["subject"])
            known = match(labels.dropna(), subjects)
            labels = labels.map(known).where(labels.isin(known), labels)
            subjects |= set(labels.dropna())
            if "session" in ids:
                pairs = labels.to_frame("who").assign(when=table.labels(ids["session"])).dropna()
                sessions |= set(pairs.itertuples(index=False, name=None))
    return len(subjects), len(sessions)


def _blanked(table: Table) -> list[str]:
    return [name for name, meaning in table.meanings.items() if privacy.BLANKED in meaning.description]


def _table(table: Table, is_matrix: bool, warnings: list[str]) -> TableProfile:
    frame = table.frame
    repeated = [name[:-2] for name in frame.columns if name.endswith(".1") and name[:-2] in frame.columns]
    if repeated:
        warnings.append(
            f"The header of {table.name} repeats {listed(repeated)}; the second is called {repeated[0]}.1."
        )
    if not is_matrix and all(re.fullmatch(r"column_\d+", name) for name in frame.columns):
        warnings.append(f"{table.name} seems to have no header: its first row is read as data.")
    if not is_matrix and frame.shape[1] > 3 and (twice := int(frame.duplicated().sum())):
        warnings.append(f"{table.name} has {counted(twice, 'row')} identical to an earlier one.")
    if mixed := [
        name for name, kind in frame.dtypes.items() if kind.kind == "O" and _mostly_numbers(frame[name])
    ]:
        warnings.append(
            f"Read as text, since some cells are not plain numbers: {listed(mixed)} in {table.name}."
        )
    # In a wide table the labels, wherever they stand, matter more than one more measure.
    numeric = {name: kind.kind in "iuf" for name, kind in frame.dtypes.items()}
    labels_first = sorted(numeric, key=numeric.__getitem__)
    shown = set(labels_first[: 8 if is_matrix else _MOST_IN_ONE_TABLE])
    return describe_table(replace(table, frame=frame[[name for name in frame.columns if name in shown]]))


def _mostly_numbers(cells: pd.Series) -> bool:
    sample = cells.dropna().head(1000).astype(str)
    if cells.dropna().astype(str).str.isdigit().all():  # Ids.
        return False
    return bool(
        len(sample) and sample.str.fullmatch(r"[-+(]?[$€£]?\d[\d.,]* ?([-)%]|[mµ]?[sVm]|Hz)?").mean() > 0.8
    )


def _traces(read: set[str], traces: Traces, warnings: list[str]) -> TracesProfile:
    """Describe traces. Of those that are `read` as an acquisition, its reader tells the rate."""
    about = TracesProfile(
        name=traces.name,
        count=len(traces.names),
        samples=traces.samples,
        names=traces.names[:MOST_NAMES],
        rate=traces.rate,
        seconds=None if traces.times is None else float(traces.times[-1] - traces.times[0]),
    )
    if traces.times is None:
        unknown = "has no time axis" if traces.clock is None else "does not state the unit of its time axis"
        warnings += [] if traces.name in read else [f"{traces.name} {unknown}, so its rate is unknown."]
    elif (steps := np.diff(traces.times)).max() > 1.5 * np.median(steps):
        warnings.append(f"{traces.name} has gaps in time, the longest of {number(steps.max())} s.")
    if about.count * about.samples > _MOST_VALUES:
        warnings.append(f"{traces.name} is too large to be checked for flat traces and missing values.")
        return about
    own, every = replace(traces), range(about.count)  # A copy, so that its values do not stay in memory.
    parts = (own.only(every[at : at + _AT_ONCE]) for at in every[::_AT_ONCE])
    low, high, gaps = np.hstack(
        [(np.fmin.reduce(each), np.fmax.reduce(each), (~np.isfinite(each)).sum(axis=0)) for each in parts]
    )
    constant, zero = low == high, (low == 0) & (high == 0)
    for which, state in ((zero, "all-zero"), (constant & ~zero, "constant")):
        if which.any():
            names = listed(np.array(traces.names)[which])
            warnings.append(f"{traces.name} has {counted(int(which.sum()), f'{state} trace')}: {names}.")
    if missing := int(gaps.sum()):
        warnings.append(f"{traces.name} has {counted(missing, 'missing value')}.")
    return about.model_copy(
        update={"all_zero": int(zero.sum()), "constant": int(constant.sum()), "missing": missing}
    )


def _network(network: Network, warnings: list[str]) -> NetworkProfile:
    edges = network.edges
    mirrored = edges.rename(columns={"source": "target", "target": "source"})
    distinct = edges.drop_duplicates()
    faults = {
        "self-connection": (loops := int((edges["source"] == edges["target"]).sum())),
        "repeated edge": int(edges.duplicated(["source", "target", "type"]).sum()),
        "missing weight": int(edges["weight"].isna().sum()),
    }
    if found := [counted(count, noun) for noun, count in faults.items() if count]:
        warnings.append(f"{network.name} has {listed(found)}.")
    return NetworkProfile(
        name=network.name,
        nodes=len(network.nodes),
        edges=len(edges),
        symmetric=len(distinct.merge(mirrored.drop_duplicates())) == len(distinct),
        self_connections=loops,
        types=edges["type"].value_counts().drop("", errors="ignore").head(MOST_LISTED).to_dict(),
        node_table=network.node_table,
        matched=network.matched,
        names=list(map(str, network.nodes.index[:MOST_NAMES])),
    )


def _morphologies(
    neurons: list[Morphology], unreadable: list[str], warnings: list[str]
) -> list[MorphologyProfile]:
    found = []
    for neuron in map(replace, neurons):  # Copies, so that thousands of trees do not stay in memory.
        try:
            found.append(
                MorphologyProfile(
                    name=neuron.name,
                    nodes=len(neuron.nodes),
                    branch_points=len(neuron.branch_points),
                    tips=len(neuron.tips),
                    roots=len(neuron.roots),
                    has_soma=neuron.has_soma,
                    cable=neuron.cable,
                    units=neuron.units,
                )
            )
        except InputError as error:
            unreadable.append(str(error))
    if pieces := [each.name for each in found if each.roots > 1]:
        warnings.append(f"In several pieces (more than one root): {listed(pieces)}.")
    if headless := [each.name for each in found if not each.has_soma]:
        warnings.append(f"No node is marked as soma: {listed(headless)}.")
    if unknown := sum(not each.units for each in found):
        warnings.append(
            f"The units of {counted(unknown, 'SWC file')} are not stated: lengths may be in voxels, not µm."
        )
    return found


def _gene_names(expression: Expression) -> list[str]:
    """Return the first genes or, if that is all of them, every name by which one can be asked for."""
    if len(expression.genes) > MOST_NAMES:
        return expression.genes[:MOST_NAMES]
    others = {*expression.ids, *map(without_version, expression.ids or expression.genes)}
    return expression.genes + sorted(others - set(expression.genes))


def _expression(expression: Expression, warnings: list[str]) -> ExpressionProfile:
    genes, cells, whole = len(expression.genes), len(expression.cells), None
    if repeated := genes - len(set(expression.genes)):
        warnings.append(f"{expression.name} has {counted(repeated, 'repeated gene name')}.")
    if genes * cells <= _MOST_VALUES:
        matrix = expression.load()
        values = matrix if isinstance(matrix, np.ndarray) else matrix.data
        whole = not (values % 1 > 0).any()
        if missing := int(np.isnan(values).sum()):
            warnings.append(f"{expression.name} has {counted(missing, 'missing value')}.")
    return ExpressionProfile(
        name=expression.name,
        genes=genes,
        cells=cells,
        whole_numbers=whole,
        layers=[each.name for each in expression.layers[:MOST_LISTED]],
        counts_layer=expression.counts_layer.name if expression.counts_layer else "",
        cell_table=expression.cell_table,
        matched=expression.matched,
        names=_gene_names(expression),
    )
