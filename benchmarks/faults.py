"""The fault benchmark. It lives with the stand-ins that it needs, which are not installed.

`python -m tests.faults` takes other sizes and seeds, and tests/faults has the method.
"""

import subprocess
import sys
from pathlib import Path

from nissl.errors import NisslError

CHECKOUT = Path(__file__).resolve().parents[1]


def main() -> None:
    if not (CHECKOUT / "tests" / "faults").is_dir():
        print("Not run: this suite needs the stand-ins in tests/, so it runs only from a checkout of Nissl.")
    elif subprocess.run([sys.executable, "-m", "tests.faults"], cwd=CHECKOUT, check=False).returncode:
        raise NisslError("The fault benchmark did not pass. What went wrong is printed above.")
