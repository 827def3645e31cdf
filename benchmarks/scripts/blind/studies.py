"""Model-written pairs, as their author left them. They were not seen while the check was being made.

Each has `make_data.py FOLDER SEED`, and a `case.json` with the target in a user's words, the flaw and its line, and
whether the flaw is `visible` to a placebo.
"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path


def _write(case: Path, folder: Path, seed: int) -> None:
    subprocess.run([sys.executable, case / "make_data.py", folder, str(seed)], check=True)


PAIRS = {
    file.parent.name: (json.loads(file.read_bytes())["target"], partial(_write, file.parent))
    for file in sorted(Path(__file__).parent.glob("*/case.json"))
}
