"""Numbers out of a pickled dictionary, found by reading its opcodes. Nothing in the pickle is built or run."""

import pickletools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

_NUMBER_TYPE = re.compile(r"[fiu][1248]")
_LONGEST_SCALAR = 24


def pickled_number(file: Path, key: str) -> float | None:
    """Return the number that first follows `key` in a .npy file of objects, or None if there is none."""
    with suppress(OSError, ValueError, EOFError, MemoryError), file.open("rb") as stream:
        literals = _literals(stream)
        if key in literals:
            return _number(list(islice(literals, _LONGEST_SCALAR)))
    return None


def pickled_arrays(file: Path, keys: Sequence[str]) -> dict[str, list[np.ndarray]]:
    """Return the flat array that follows each occurrence of these keys in a .npy file of objects."""
    found: dict[str, list[np.ndarray]] = {key: [] for key in keys}
    key, kind = "", ""
    with suppress(OSError, ValueError, EOFError, MemoryError), file.open("rb") as stream:
        for literal in _literals(stream):
            if isinstance(literal, str) and literal in found:
                key, kind = literal, ""
            elif isinstance(literal, str) and _NUMBER_TYPE.fullmatch(literal):
                kind = literal
            elif isinstance(literal, bytes) and key and kind:
                found[key].append(np.frombuffer(literal, f"<{kind}"))
                key = ""
    return found


def _literals(stream: IO[bytes]) -> Iterator[object]:
    """Yield the literals in order. An object that is used again is given as the last name that it was built from."""
    first = npy.read_magic(stream) == (1, 0)
    (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    memo: dict[object, object] = {}
    name: object = None
    for opcode, argument, _ in pickletools.genops(stream):
        if opcode.name.endswith(("PUT", "MEMOIZE")):
            memo[len(memo) if argument is None else argument] = name
        elif opcode.name.startswith(("NONE", "EMPTY")):
            yield None
        elif opcode.name not in ("PROTO", "FRAME") and argument is not None:
            literal = memo.get(argument) if opcode.name.endswith("GET") else argument
            name = literal if isinstance(literal, str) else name
            yield literal


def _number(literals: list[object]) -> float | None:
    """Return a Python number as it stands. A NumPy scalar is a function's name, a type and then its bytes."""
    if literals and isinstance(literals[0], int | float):
        return float(literals[0])
    if not any(isinstance(each, str) and each.endswith("scalar") for each in literals[:2]):
        return None
    kind = next((each for each in literals if isinstance(each, str) and _NUMBER_TYPE.fullmatch(each)), None)
    content = next((each for each in literals if isinstance(each, bytes)), b"")
    if not kind or len(content) != int(kind[1]):
        return None
    return float(str(np.frombuffer(content, f"<{kind}")[0]))
