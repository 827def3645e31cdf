"""Write docs/library.md from the docstrings of the documented names: python -m tests.docs.library"""

import inspect
import pkgutil

from pydantic import BaseModel

import nissl
from nissl.parameters import Condition
from nissl.recipes.imports.documented import SECTIONS
from tests.docs.pages import CHECKOUT

PAGE = CHECKOUT / "docs/library.md"
# Other functions return these, and nobody calls them.
RETURNED = {"nissl.Dataset", "nissl.CohortSpectra", "nissl.Aligned"}
OPENING = """\
# The library

These names stay the same from release to release. A script, a notebook or
[a lab's recipe](teaching.md#recipes-of-the-labs-own) should use no others: admission and the checks of model-written
code reject the rest of `nissl`. In Python, `help(nissl.open)` explains each one's parameters, with an example
that is tested. A `seed` defaults to the run's. A script finds its data at the path in `NISSL_DATA`.

This page is made from the docstrings by `python -m tests.docs.library`."""


def resolved(name):
    # A type alias has no docstring, so that of its items stands in.
    return Condition if name == "nissl.parameters.Where" else pkgutil.resolve_name(name)


def parameters(name):
    found = resolved(name)
    if name in RETURNED or found in (Condition, nissl.InputError):
        return None
    return list(inspect.signature(found).parameters.values())


def described_fields(name):
    found = resolved(name)
    fields = found.model_fields if isinstance(found, type) and issubclass(found, BaseModel) else {}
    return {key: field.description for key, field in fields.items() if field.description}


def entry(name):
    summary = " ".join(inspect.getdoc(resolved(name)).partition("\n\n")[0].split())
    bare = [each.replace(annotation=each.empty) for each in parameters(name) or []]
    call = "" if parameters(name) is None else inspect.Signature(bare)
    return f"- `{name}{call}`: {summary}"


def page():
    sections = [f"## {title}\n\n" + "\n".join(map(entry, names)) for title, names in SECTIONS.items()]
    return "\n\n".join([OPENING, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
