"""The documented library: all that a script, a lab's recipe or a notebook may use of `nissl`."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

_SECTIONS = {
    "Reading data": "open describe Dataset select column_for",
    "EEG and spikes": """select_subjects parameters.SubjectContrast resting_spectra CohortSpectra
        select_trials parameters.TrialContrast Aligned""",
    "Statistics": """stats.compare_groups stats.correlate stats.mean_interval stats.correct stats.mixed_model
        stats.hierarchical_bootstrap stats.cluster_test stats.shuffled_null stats.sequence_null stats.decode
        stats.cross_validate stats.split_half""",
    "Time series": "stats.correlate_series stats.shift_test stats.session_permutation stats.cross_validate_series",
    "Measures": "hand_on analyse",
    "Reporting": "record exclude caveat note method progress save_table save_figure",
    "Figures": """figures.panels figures.colour figures.plot_dots figures.plot_curves figures.legend_below
        figures.caption figures.scale_bar figures.whole_ticks figures.source_data figures.Style
        figures.redraw figures.combine figures.source_tables""",
    "Recipes": """Preview Statement evidence InputError Ambiguous parameters.Where roles.Names roles.Amount
        roles.Options""",
    "Pretrained models": "model_cache.embed model_cache.EEG model_cache.SpikeWindows model_cache.devices.choose",
    "Notebooks": "Replay unzip archives.Archives archives.parse",
}
SECTIONS = {title: [f"nissl.{name}" for name in names.split()] for title, names in _SECTIONS.items()}
NAMES = [name for names in SECTIONS.values() for name in names]


class Use(NamedTuple):
    """A dotted `path` into `nissl` at `node`, which begins with the imported name `root`."""

    path: str
    root: str
    node: ast.Name | ast.Attribute


def is_documented(path: str) -> bool:
    """Return whether a dotted path is a documented name, an attribute of one, or a module that holds one."""
    return any(f"{path}.".startswith(f"{name}.") or name.startswith(f"{path}.") for name in NAMES)


def undocumented(code: str) -> list[str]:
    """Return the paths into `nissl` that the code imports or uses, and that are not documented."""
    tree = ast.parse(code)
    paths = [path for _, _, path in imports(tree)] + [use.path for use in uses(tree)]
    paths += [
        str(node.args[0].value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__"))
        if node.args and isinstance(node.args[0], ast.Constant)
    ]
    return [path for path in dict.fromkeys(paths) if path.startswith("nissl.") and not is_documented(path)]


def imports(tree: ast.AST) -> Iterator[tuple[ast.Import | ast.ImportFrom, ast.alias, str]]:
    """Yield each thing imported from `nissl`: its statement, its part of that, and its dotted path."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                path = alias.name if isinstance(node, ast.Import) else f"{node.module}.{alias.name}"
                if path.partition(".")[0] == "nissl":
                    yield node, alias, path


def bound_name(alias: ast.alias) -> str:
    """Return the variable that an import sets."""
    return alias.asname or alias.name.partition(".")[0]


def uses(tree: ast.AST) -> Iterator[Use]:
    """Yield each use of something imported from `nissl`, with all the attributes that follow it."""
    roots = {
        bound_name(alias): "nissl" if isinstance(node, ast.Import) and not alias.asname else path
        for node, alias, path in imports(tree)
    }
    pending = [(tree, roots)]
    while pending:
        node, visible = pending.pop()
        if isinstance(node, ast.Module | ast.FunctionDef | ast.Lambda):
            assigned = set(_variables(node))
            visible = {name: path for name, path in visible.items() if name not in assigned}
        first = node
        while isinstance(first, ast.Attribute):
            first = first.value
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(first, ast.Name) and first.id in visible:
            yield Use(visible[first.id] + ast.unparse(node).removeprefix(first.id), first.id, node)
        else:
            pending += [(child, visible) for child in ast.iter_child_nodes(node)]


def _variables(scope: ast.AST) -> Iterator[str]:
    """Yield the names that a scope assigns, and which therefore no longer stand for an import."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            yield from _variables(node)
