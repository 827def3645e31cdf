"""Environments that hold nothing but an installed Nissl, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
LOCKED = ("-c", CHECKOUT / "requirements.lock")
UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "venv/bin/python"
        run(*UV, "venv", "--python", sys.executable, folder / "venv")

    def install(self, *arguments):
        """With uv, which links from its cache and, unlike pip, compiles no bytecode."""
        run(*UV, "pip", "install", "--python", self.python, *arguments)

    def run(self, program, *arguments, **variables):
        variables = os.environ | {"NISSL_HOME": str(self.folder / "home"), "PYTHONPATH": ""} | variables
        return run(self.python.with_name(program), *arguments, cwd=self.folder, env=variables)

    def answer(self, *arguments, **variables):
        """The first finding of a run, which must have left its figure, report and notebook."""
        answer = json.loads(self.run("nissl", *arguments, "--json", **variables))
        folder = Path(answer["folder"])
        assert answer["status"] == "finished"
        assert Path(answer["figures"][0]).read_bytes().startswith(b"\x89PNG")
        assert (folder / "report.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / "notebook.ipynb").is_file()
        return answer["findings"][0]


@pytest.fixture
def environment(tmp_path):
    yield Environment(tmp_path)
    shutil.rmtree(tmp_path / "venv")


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return built(tmp_path_factory.mktemp("wheel"), "--wheel", CHECKOUT)


@pytest.fixture(scope="session")
def sdist(tmp_path_factory):
    return built(tmp_path_factory.mktemp("sdist"), "--sdist", CHECKOUT)


def built(folder, kind, source):
    run(*UV, "build", kind, "--python", sys.executable, "--out-dir", folder, source)
    (file,) = folder.glob("nissl-*")
    return file
