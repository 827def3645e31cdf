"""What may be set up inside the sandbox before a script runs."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

SPLITS = "splits.txt"


def add_cache(variable: str, name: str) -> None:
    """Add a folder in the working folder, whose path only the sandbox knows, to the caches in `variable`."""
    fresh = str(Path(os.environ["NISSL_OUTPUT"], name))
    os.environ[variable] = os.pathsep.join(filter(None, [os.environ.get(variable), fresh]))


def set_parameters(text: str) -> None:
    os.environ["NISSL_PARAMETERS"] = text


def skip_figures() -> None:
    """Save no figures and run no variants. Nobody sees a placebo run's, and they can take longer than the analysis."""
    from nissl.figures import saving

    os.environ["NISSL_ROBUSTNESS"] = "none"
    saving.save_figure = lambda figure, name: Path(f"{name}.png")


def watch_script(script: str, target: str, is_placebo: bool = False) -> None:
    """Run a script that was not written for Nissl, and write down what it claims."""
    from nissl.placebo.outside import watching

    watching.run(script, target, is_placebo)


def watch_splits() -> None:
    """Write the number of rows that each of scikit-learn's splitters without groups is given."""
    from sklearn import model_selection

    record, seen = Path(SPLITS).absolute(), set()

    def watched(split: Callable[..., object]) -> Callable[..., object]:
        @wraps(split)
        def noting(self: object, X: Any, *others: object, **options: object) -> object:
            if (rows := X.shape[0] if hasattr(X, "shape") else len(X)) not in seen:
                seen.add(rows)
                with record.open("a", encoding="utf-8") as file:
                    print(rows, file=file)
            return split(self, X, *others, **options)

        return noting

    for name in ("KFold", "StratifiedKFold", "ShuffleSplit", "StratifiedShuffleSplit", "LeaveOneOut"):
        splitter = getattr(model_selection, name)
        splitter.split = watched(splitter.split)
