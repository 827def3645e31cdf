"""How one step's script differs from another's."""

import ast
import difflib

from nissl.agents.values.answers import Part
from nissl.phrases import counted, listed

_ALIKE, _MOST_NAMED, _MOST_WORDS = 0.6, 3, 6


def are_alike(before: Part, now: Part) -> bool:
    old, new = _parsed(before), _parsed(now)
    return bool(old and new) and _comparison(old, new).ratio() >= _ALIKE


def change(before: Part, now: Part) -> str:
    """Return what became of the script, or "" if at most its comments and layout differ."""
    old, new = _parsed(before), _parsed(now)
    if not (old and new):
        return "the script may differ from the earlier one, which is no longer kept"
    comparison = _comparison(old, new)
    lines = sum(max(b - a, d - c) for kind, a, b, c, d in comparison.get_opcodes() if kind != "equal")
    if not lines:
        return ""
    how = f"edited in {counted(lines, 'line')}" if comparison.ratio() >= _ALIKE else "rewritten"
    # What the code recorded of its own method says more than its text does.
    if reworded := _reworded(before, now):
        return f"the script was {how} (in its methods, {listed(reworded, most=2)})"
    sides = [_terms(new), _terms(old)]
    clauses = [
        f"{lead}: {listed(own, most=_MOST_NAMED)}"
        for lead, ours, theirs in (("new", *sides), ("gone", *sides[::-1]))
        if (own := [each for each in dict.fromkeys(ours) if each not in theirs])
    ]
    return f"the script was {how}" + (f" ({'; '.join(clauses)})" if clauses else "")


def _reworded(before: Part, now: Part) -> list[str]:
    """Return the words that differ between two steps' methods, as in "20% → 10%". None if they share too few."""
    old, new = (
        [word.strip(".,;:()") for each in part.result.methods for word in each.text.split()]
        for part in (before, now)
    )
    comparison = difflib.SequenceMatcher(None, old, new, autojunk=False)
    if comparison.ratio() < _ALIKE:
        return []
    found = []
    for kind, a, b, c, d in comparison.get_opcodes():
        gone, added = _shortened(old[a:b]), _shortened(new[c:d])
        if kind == "replace":
            found.append(f"{gone} → {added}")
        elif kind != "equal":
            found.append(f"“{added}” added" if added else f"“{gone}” removed")
    return list(dict.fromkeys(found))


def _shortened(words: list[str]) -> str:
    return " ".join(words[:_MOST_WORDS]) + ("…" if words[_MOST_WORDS:] else "")


def _parsed(part: Part) -> ast.Module | None:
    try:
        return ast.parse((part.location / "analysis.py").read_text(encoding="utf-8"))
    except (OSError, SyntaxError, ValueError):
        return None


def _comparison(old: ast.Module | None, new: ast.Module | None) -> difflib.SequenceMatcher[str]:
    assert old and new
    return difflib.SequenceMatcher(
        None, ast.unparse(old).splitlines(), ast.unparse(new).splitlines(), autojunk=False
    )


def _terms(script: ast.Module) -> list[str]:
    """Return the functions that a script calls and the numbers that it holds, in the order of its lines."""
    found = []
    for node in ast.walk(script):
        if isinstance(node, ast.Call) and (name := getattr(node.func, "attr", getattr(node.func, "id", ""))):
            found.append((node.lineno, name))
        elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
            found.append((node.lineno, str(node.value)))
    return [term for _, term in sorted(found)]
