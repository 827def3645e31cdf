"""A notebook as a script, and the place of a line in either."""

import ast
import json
import re

_MARK = "# %% notebook cell "
_RUNS_ITS_BODY = re.compile(r"%%(time|timeit|capture|prun)\b")
_TIMED = re.compile(r"^(\s*)%time\s+")
_MAGIC = re.compile(r"^(\s*)((\w+\s*=\s*)?[%!](?![=\s])|!\s|\?|[\w.]+\?+\s*$)")


def as_script(notebook: str) -> str:
    """Return a notebook's code cells without their magics, line for line. Raises ValueError if it is no notebook."""
    try:
        cells = [(each["cell_type"], "".join(each["source"])) for each in json.loads(notebook)["cells"]]
    except (KeyError, TypeError) as error:
        raise ValueError("not a notebook") from error
    return "".join(
        f"{_MARK}{number}\n{_plain(source)}\n"
        for number, (kind, source) in enumerate(cells, 1)
        if kind == "code" and source.strip()
    )


def is_notebook(script: str) -> bool:
    return script.startswith(_MARK)


def place(script: str, line: int) -> str:
    """Return where a line is, in the words of whoever wrote it. Cells of text are counted too.

    >>> place("a = 1", 1), place("# %% notebook cell 4\\na = 1", 2)
    ('line 1', 'cell 4, line 1')
    """
    before = script.split("\n")[: max(line, 0)] if is_notebook(script) else []
    marks = [(at, text.removeprefix(_MARK)) for at, text in enumerate(before, 1) if text.startswith(_MARK)]
    return f"cell {marks[-1][1]}, line {line - marks[-1][0]}" if marks else f"line {line}"


def _plain(cell: str) -> str:
    try:
        ast.parse(cell)
    except SyntaxError:
        lines = cell.split("\n")
        if cell.lstrip().startswith("%%") and not _RUNS_ITS_BODY.match(cell.lstrip()):
            return "\n".join(f"# {line}" for line in lines)
        return "\n".join(_MAGIC.sub(r"\1pass  # \2", _TIMED.sub(r"\1", line)) for line in lines)
    return cell
