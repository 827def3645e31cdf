"""Runs a recipe inside the sandbox, and leaves its answer in the working folder.

The front doors import this package to name its functions, so heavy imports belong inside them.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nissl
from nissl import output
from nissl.errors import Ambiguous, InputError, SetupError
from nissl.findings import Refusal

PREVIEW, REFUSAL = "preview.json", "refusal.json"
# The variable with the path of an earlier step's table, where that is a job's data.
TABLE = "NISSL_TABLE"


def preview(recipe: dict[str, Any]) -> None:
    """Write the preview of `recipe`, the namespace of an analysis.py."""
    with refusing():
        Path(PREVIEW).write_text(recipe["preview"](*arguments(recipe)).model_dump_json(), encoding="utf-8")


def run(recipe: dict[str, Any]) -> None:
    with refusing():
        output.state(recipe["run"](*arguments(recipe)))


def arguments(recipe: dict[str, Any]) -> tuple["nissl.Dataset", Any]:
    data, parameters = nissl.open(), recipe["Parameters"].model_validate_json(os.environ["NISSL_PARAMETERS"])
    if TABLE in os.environ:
        from nissl.designs import handed

        data = handed.as_data(data, Path(os.environ[TABLE]), parameters.model_dump())
    else:
        from nissl.data import remembering

        remembering.begin(data)
    return data, parameters


@contextmanager
def refusing() -> Iterator[None]:
    """Write an error that is meant for the user to a file, where the host finds it."""
    try:
        yield
    except (InputError, SetupError) as error:
        asked = vars(error) if isinstance(error, Ambiguous) else {}
        refusal = Refusal(text=str(error), is_input=isinstance(error, InputError), **asked)
        Path(REFUSAL).write_text(refusal.model_dump_json(), encoding="utf-8")
        raise
