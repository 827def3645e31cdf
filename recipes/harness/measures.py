"""Jobs in which one step's table is another's data."""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any, TypedDict

import nissl
from nissl import output
from nissl.findings import Reported
from nissl.recipes.harness import TABLE, refusing

MEASURED = "measured.csv"
_OF_MEASURING = ("data", "preprocessing", "measure")


class Stage(TypedDict):
    """A script that runs in a folder called `name`. `inputs` maps variables to paths in earlier stages' folders."""

    name: str
    script: str
    parameters: dict[str, Any]
    inputs: dict[str, str]


def test() -> None:
    """Run the engine on the table that a script handed on.

    Of the script's own report, only what it says of the measuring is taken over.
    """
    from nissl.designs import handed
    from nissl.designs.parameters import DesignParameters

    file = Path(os.environ[TABLE])
    own = output.read_result(file.parent)
    methods = [each for each in own.methods if each.stage in _OF_MEASURING]
    output.report(Reported(methods=methods, exclusions=own.exclusions))
    with refusing():
        design = DesignParameters.model_validate_json(os.environ["NISSL_PARAMETERS"])
        output.state(handed.tested(nissl.open(), *handed.read(file), design))
    drawn = output.read_result(Path(os.environ["NISSL_OUTPUT"])).legends
    legends = {name: text for name, text in own.legends.items() if name not in drawn}
    output.report(Reported(caveats=own.caveats, notes=own.notes, figures=own.figures, legends=legends))


def in_turn(stages: list[Stage]) -> None:
    """Run the stages, and report only the last one's headline.

    This is for the placebo. The other findings may be about factors that it leaves as they are.
    """
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(dir=before["NISSL_OUTPUT"]) as root:
        for stage in stages:
            folder = Path(root, stage["name"])
            folder.mkdir(exist_ok=True)
            (folder / output.JOURNAL).unlink(missing_ok=True)
            os.environ.update({name: str(Path(root, path)) for name, path in stage["inputs"].items()})
            os.environ.update(NISSL_OUTPUT=str(folder), NISSL_PARAMETERS=json.dumps(stage["parameters"]))
            with chdir(folder):
                _run(stage["script"])
            os.environ.clear()
            os.environ.update(before)
        output.report(Reported(findings=output.read_result(folder).findings[:1]))


def _run(script: str) -> None:
    """Run a script as the main module, which is where pickle and pydantic look for what it defines."""
    main = vars(sys.modules["__main__"])
    try:
        exec(compile(script, "analysis.py", "exec"), main)
    except SystemExit as ending:
        if ending.code:
            raise
