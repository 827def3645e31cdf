"""Leads the paths of someone else's machine to the data, and what a script writes to where it may."""

import builtins
import io
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from nissl.placebo.outside.rewriting import FILE

_FILE_NAME = re.compile(r"[^~\n]*\.[A-Za-z]\w{0,7}|~/.*")
_stat, _mkdir = os.stat, os.mkdir


class Paths:
    """A path that does not exist leads to the one file or folder in the data that ends most like it."""

    def __init__(self, data: Path) -> None:
        self._root = data if data.is_dir() else data.parent
        self._written = Path(tempfile.mkdtemp())
        self._writable = (Path.cwd(), Path.home(), Path(tempfile.gettempdir()), Path("/dev"))
        self._by_name: dict[str, list[Path]] = defaultdict(list, {self._root.name: [self._root]})
        self._made: set[Path] = set()
        for folder, folders, files in os.walk(self._root):
            for name in (*folders, *files):
                self._by_name[name].append(Path(folder, name))
            if not data.is_dir():
                break

    def install(self) -> None:
        """Redirect Python's own file functions, for the rest of this process."""
        opening, making = io.open, os.mkdir

        @wraps(opening)
        def open_file(file: Any, mode: str = "r", *others: Any, **options: Any) -> Any:
            lead = self._to_write if set(mode) & set("wax") else self._to_read
            return opening(lead(file), mode, *others, **options)

        @wraps(making)
        def make_folder(path: Any, *others: Any, **options: Any) -> None:
            making(path if options.get("dir_fd") else self._to_write(path), *others, **options)

        builtins.open = io.open = open_file
        os.mkdir = make_folder
        for name in ("stat", "lstat", "access", "listdir", "scandir", "chdir"):
            setattr(os, name, self._reading(getattr(os, name)))

    def for_library(self, argument: Any) -> Any:
        """Return where a file's name leads. Libraries that are written in C do not use Python's file functions."""
        if not isinstance(argument, str | Path) or not _FILE_NAME.fullmatch(str(argument)):
            return argument
        found = self._to_read(argument)
        if not _exists(found) and re.search(r"[/\\]", str(argument)):
            found = self._to_write(argument)
        return argument if found is argument else type(argument)(found)

    def _reading(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def led(path: Any = ".", *others: Any, **options: Any) -> Any:
            if options.get("dir_fd") is None and _is_asked_by_script():
                path = self._to_read(path, may_be_root=True, is_listed=function.__name__.endswith("dir"))
            elif options.get("dir_fd") is None:
                path = self._to_read(path)
            return function(path, *others, **options)

        return led

    def _to_read(self, given: Any, may_be_root: bool = False, is_listed: bool = False) -> Any:
        if not isinstance(given, str | Path):
            return given
        path = _absolute(given)
        if path in self._made and _exists(written := self._mirrored(path)):
            return str(written)
        if is_listed and may_be_root and path in self._writable[:2]:
            return str(self._root)  # The script expects its data beside it.
        if _exists(given):
            return given
        if found := self._in_data(path):
            return str(found)
        # A name with a number is one of a series, such as a subject who is missing.
        is_folder = not path.suffix and not re.search(r"\d", path.name) and self._root not in path.parents
        return str(self._root) if may_be_root and is_folder and path not in self._made else given

    def _in_data(self, path: Path) -> Path | None:
        shared = {
            each: len(list(takewhile(bool, map(str.__eq__, each.parts[::-1], path.parts[::-1]))))
            for each in self._by_name.get(path.name, [])
        }
        best = [each for each, length in shared.items() if length == max(shared.values())]
        whole = [each for each in best if shared[each] >= len(each.relative_to(self._root).parts)]
        if len(whole or best) != 1:
            return None
        # sub-07/events.csv is not sub-01/events.csv.
        found = (whole or best)[0]
        is_other = not whole and shared[found] == 1 and re.search(r"\d", path.parent.name)
        return None if is_other and re.search(r"\d", found.parent.name) else found

    def _to_write(self, given: Any) -> Any:
        if not isinstance(given, str | Path):
            return given
        path = _absolute(given)
        is_free = self._root not in path.parents and any(path.is_relative_to(each) for each in self._writable)
        target = path if is_free else self._mirrored(path)
        for folder in reversed(target.parents):
            if not _exists(folder):
                _mkdir(folder)
        self._made.add(path)
        return given if is_free and "\\" not in str(given) else str(target)

    def _mirrored(self, path: Path) -> Path:
        return self._written.joinpath(*path.parts[1:])


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(Path.cwd() / PurePosixPath(str(path).replace("\\", "/"))))


def _exists(path: str | Path) -> bool:
    try:
        _stat(path)
    except (OSError, ValueError):
        return False
    return True


def _is_asked_by_script() -> bool:
    """Return whether only the standard library lies between the script and this call, and it makes no folder."""
    frame: Any = sys._getframe(2)
    while frame and frame.f_code.co_filename != FILE:
        module = frame.f_globals.get("__name__", "")
        is_passed = module.partition(".")[0] in sys.stdlib_module_names or module.startswith(__package__)
        if not is_passed or frame.f_code.co_name in ("makedirs", "realpath"):
            return False
        frame = frame.f_back
    return frame is not None
