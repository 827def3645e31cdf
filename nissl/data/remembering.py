"""What a shipped recipe has measured, kept so that a follow-up need not read the data again.

Entries are pickles. They lie in a folder that only shipped code, in the sandbox, ever writes or sees.
"""

import hashlib
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from nissl import cache, output, styles
from nissl.files.atomic import replacing
from nissl.files.mounts import MountedFiles, list_files

if TYPE_CHECKING:
    from nissl.data.dataset import Dataset

P = ParamSpec("P")
T = TypeVar("T")
_PARTS = (
    "recordings",
    "sessions",
    "traces",
    "networks",
    "morphologies",
    "expression",
    "acquisitions",
    "arrays",
)
# These differ between a run and its follow-up, and reach a measure only through its arguments.
_OF_THE_RUN = ("NISSL_PARAMETERS", "NISSL_OUTPUT", styles.VARIABLE, cache.VARIABLE, cache.MEASURES)
_LEAST_SECONDS, _BYTES_FOR_A_SECOND, _MOST_BYTES = 0.02, 50_000_000, 500_000_000
# A file could change again within one tick of a coarse clock, and look the same.
_SETTLED_SECONDS = 2


class _Memory:
    def __init__(self, data: "Dataset") -> None:
        self.data, self.room = data, _MOST_BYTES
        parts = [data, *(each for kind in _PARTS for each in getattr(data, kind))]
        parts += [each.content for each in data.acquisitions]
        self.places = {id(part): at for at, part in enumerate(parts)}

    @cached_property
    def circumstances(self) -> str:
        """A hash of the files, of what was stated about them, and of the code. Empty if a file has just changed."""
        files = list_files([self.data.path])
        if any(
            time.time() - file.stat().st_ctime < _SETTLED_SECONDS for file in files.files if file.exists()
        ):
            return ""
        code = sorted(Path(__file__).parents[1].rglob("*.py"))
        libraries = [Path(each) for each in sys.path if each.endswith("-packages")]
        stated = {k: v for k, v in os.environ.items() if k.startswith("NISSL_") and k not in _OF_THE_RUN}
        return cache.key(files.stamp(), MountedFiles([*code, *libraries], []).stamp(), stated)

    def name_for(self, *call: object) -> str:
        """The data's own parts count by their place in it, and all else by its content."""
        digest, places = hashlib.sha256(self.circumstances.encode()), self.places

        class Hasher(pickle.Pickler):
            def persistent_id(self, each: object) -> int | list[str] | None:
                # Each process has its own order for a set of strings, such as every pydantic model holds.
                if type(each) is set and all(type(member) is str for member in each):
                    return sorted(each)
                return places.get(id(each))

        hasher = Hasher(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
        hasher.fast = True  # Equal values then give equal bytes, whether or not they are one object.
        hasher.dump(call)
        return f"{digest.hexdigest()}.pickle"

    def recall(self, name: str) -> Any:
        for folder in (Path(os.environ[cache.MEASURES]), cache.folders()[-1]):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return pickle.loads((folder / name).read_bytes())
        return None

    def keep(self, name: str, entry: object, seconds: float) -> None:
        """Keep what took long for its size."""
        if seconds < _LEAST_SECONDS:
            return
        content = pickle.dumps(entry, pickle.HIGHEST_PROTOCOL)
        if len(content) <= min(self.room, seconds * _BYTES_FOR_A_SECOND):
            self.room -= len(content)
            with suppress(OSError), replacing(cache.folders()[-1] / name) as draft:
                draft.write_bytes(content)


_memory: _Memory | None = None


def begin(data: "Dataset") -> None:
    """Remember what is measured on this data from now on, if the job has a folder for it."""
    global _memory
    _memory = _Memory(data) if os.environ.get(cache.MEASURES) else None


def remembered(measure: Callable[P, T]) -> Callable[P, T]:
    """Compute a function of the library once for the same data, facts and arguments.

    It must depend on nothing else, change nothing, and save no file. What it reports on its own thread is reported
    again each time. Its arguments and its result must pickle.
    """
    if not measure.__module__.startswith("nissl."):
        raise TypeError("Only a function of the library has a name that is its own.")

    @wraps(measure)
    def once(*args: P.args, **kwargs: P.kwargs) -> T:
        if not (_memory and _memory.circumstances):
            return measure(*args, **kwargs)
        name = _memory.name_for(measure.__module__, measure.__qualname__, args, kwargs)
        if entry := _memory.recall(name):
            for part in entry[1]:
                output.report(part)
            return cast(T, entry[0])
        started = time.monotonic()
        with output.overheard() as reported:
            value = measure(*args, **kwargs)
        _memory.keep(name, (value, reported), time.monotonic() - started)
        return value

    return once
