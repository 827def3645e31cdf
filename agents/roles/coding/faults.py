"""What the Coder is told of a fault on the real data: where it is and of what kind, and no value.

A script could still spell out a result in the words of an error. Each run on the real data is therefore one of a few
attempts, which the report lists.
"""

import ast
import re

from nissl.agents.values.answers import Part

_LONGEST, _FRAMES = 300, 3
_FRAME = re.compile(r'^  File "analysis\.py", line (\d{1,6})', re.M)
_WITH_DIGITS = re.compile(r"[+-]?[\w.]*\d(?:[\w.]*\w)?(?:(?<=e)[+-]\d+)?")
_FRACTION = re.compile(r"(?<![\w.])[+−-]?(?:\d*\.\d+(?:e[+-]?\d+)?|\d+e[+-]?\d+|\d+(?= ?%))", re.I)


def failure(code: str, message: str, log: str) -> str:
    """Return the error and the script's lines that led to it. Nothing that the script printed is in it."""
    lines = code.split("\n")
    numbers = [int(each) for each in _FRAME.findall(log) if 0 < int(each) <= len(lines)][-_FRAMES:]
    if numbers and _raises_at(code, numbers[-1]):
        # The script chose these words, and may have filled results in.
        message = message.partition(":")[0]
    where = [f"Line {number}: {lines[number - 1].strip()}" for number in numbers]
    return "\n".join([_masked(_WITH_DIGITS, message, code)[:_LONGEST], *where])


def objections(part: Part, known: str) -> list[str]:
    """Return the objections without the fractions and the findings' names that are not in the `known` text.

    A name can hold a result, such as the best channel.
    """
    names = [each.name for each in part.result.findings if each.name not in known]
    texts = part.objections
    for name in sorted(names, key=len, reverse=True):
        texts = [re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "a finding", text) for text in texts]
    return [_masked(_FRACTION, text, known) for text in texts]


def _masked(pattern: re.Pattern[str], text: str, known: str) -> str:
    """
    >>> _masked(_WITH_DIGITS, "KeyError: 'T1', with t = -3.52 in ch17.", "rows['T1']")
    "KeyError: 'T1', with t = # in #."
    """
    harmless = set(pattern.findall(known))
    return pattern.sub(lambda found: found[0] if found[0] in harmless else "#", text)


def _raises_at(code: str, line: int) -> bool:
    try:
        nodes = ast.walk(ast.parse(code))
    except (SyntaxError, ValueError):
        return False
    own = (node for node in nodes if isinstance(node, ast.Raise | ast.Assert))
    return any(node.lineno <= line <= (node.end_lineno or line) for node in own)
