"""The command line on a home whose disk is really full."""

import json
import subprocess
import sys

import pytest

from tests.agents.inputs.test_data_changes import QUESTION, write_grips

pytestmark = pytest.mark.slow

# Each command is given twice: with so many KiB free, and after room has been made.
TWICE = """
disk=$1 free=$2; shift 2
mount -t tmpfs -o size=8m nissl "$disk" || exit 99
head -c 9M /dev/zero > "$disk/filler" 2> /dev/null; truncate -s "-${free}K" "$disk/filler"
"$@" > full.json 2> full.txt; echo $?
rm "$disk/filler"
"$@" > roomy.json; echo $?
"""


@pytest.mark.parametrize(
    ("command", "free"),
    [
        ("ask", 0),
        *(pytest.param("ask", free, marks=pytest.mark.slow) for free in (150, 500, 700)),
        pytest.param("inspect", 0, marks=pytest.mark.slow),
    ],
)
def test_a_full_home_is_said_plainly_and_the_same_command_works_later(tmp_path, configure, command, free):
    if subprocess.run(["env", "unshare", "-Urm", "true"], capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    (disk := tmp_path / "disk").mkdir()
    configure(NISSL_HOME=disk / "home")
    write_grips(table := tmp_path / "grips.csv", 8)
    arguments = [QUESTION, "--yes", "--data", table] if command == "ask" else [table]
    nissl = [sys.executable, "-m", "nissl.bot", command, *arguments, "--json"]
    ended = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", TWICE, "sh", disk, str(free), *nissl],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=240,
    )
    if ended.returncode == 99:
        pytest.skip("a tmpfs cannot be mounted here")
    assert ended.stdout.split() == ["1", "0"], ended.stderr
    full, roomy = (json.loads((tmp_path / name).read_text()) for name in ("full.json", "roomy.json"))
    errors = (tmp_path / "full.txt").read_text()
    assert full["status"] == "failed" and "disk" in full["answer"] and "ake room" in full["answer"]
    assert full["answer"] in errors and "Traceback" not in errors
    if command == "ask":
        assert roomy["findings"][0]["value"] == pytest.approx(8, abs=1)
