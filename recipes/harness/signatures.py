"""A function's signature and documentation, printed inside the sandbox for the Coder."""

import dataclasses
import inspect
import pkgutil
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel

from nissl.recipes.imports import documented

_ROOM = 11_000
_DOTTED = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*)*", re.A)


def show(names: list[str]) -> None:
    for name in names:
        text, room = entry(name), _ROOM // len(names)
        print(text if len(text) <= room else f"{text[:room]}\n[cut short]", end="\n\n")


def entry(name: str) -> str:
    if not _DOTTED.fullmatch(name):
        return "Give a public dotted name, such as scipy.stats.ttest_ind."
    if name.startswith("nissl.") and not documented.is_documented(name):
        near = ", ".join(get_close_matches(name, documented.NAMES))
        return f"{name} is not among the names of nissl that a script may use. The nearest: {near or 'none'}."
    try:
        found = pkgutil.resolve_name(name)
    except Exception:
        # Importing a library may fail in any way.
        return f"{name} was not found. Give its whole path, or look up the module or class that holds it."
    if inspect.ismodule(found):
        return f"{name} holds: {', '.join(_held(name, found))}"
    lines = [f"{name}{_signature(found)}", inspect.getdoc(found) or ""]
    if inspect.isclass(found):
        lines.insert(1, "\n".join(_members(found, with_docs=name.startswith("nissl."))))
    elif name.startswith("nissl.") and (result := _result(found)):
        lines += [
            f"It returns a {result.__name__}: {inspect.getdoc(result)}",
            *_members(result, with_docs=True),
        ]
    return "\n".join(lines)


def _held(name: str, module: object) -> list[str]:
    if name.partition(".")[0] == "nissl":
        return [each for each in documented.NAMES if each.startswith(f"{name}.")]
    return [each for each in dir(module) if not each.startswith("_")]


def _signature(found: Any) -> str:
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(found).parameters.values()
        return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
    return ""


def _result(function: Any) -> type | None:
    """Return the class of ours that a function gives. A script meets it without ever naming it."""
    result = getattr(function, "__annotations__", {}).get("return")
    if isinstance(result, str):
        result = getattr(inspect.unwrap(function), "__globals__", {}).get(result)
    return result if inspect.isclass(result) and result.__module__.startswith("nissl.") else None


def _members(kind: type, with_docs: bool) -> Iterator[str]:
    if not with_docs:
        yield f"Members: {', '.join(_held('', kind))}"
        return
    if issubclass(kind, BaseModel):
        yield from (f".{name}  {each.description or ''}" for name, each in kind.model_fields.items())
    elif dataclasses.is_dataclass(kind):
        yield from (f".{each.name}" for each in dataclasses.fields(kind) if not each.name.startswith("_"))
    for ours in (each for each in kind.__mro__ if each.__module__.startswith("nissl.")):
        for name, member in vars(ours).items():
            if not name.startswith(("_", "model_")) and hasattr(member, "__get__"):
                summary = (inspect.getdoc(member) or "").partition("\n")[0]
                yield f".{name}{_signature(member) if inspect.isfunction(member) else ''}  {summary}"
