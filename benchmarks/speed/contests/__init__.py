"""A question for each recipe, with simulated data at two sizes.

A module here lists its `CONTESTS`, and the module of the same name in `plain/` has their scripts.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

Size = Literal["small", "lab"]


class Inputs(NamedTuple):
    """`write` fills a folder with seeded data. `sizes` has each size in words, and its arguments for `write`."""

    write: Callable[..., object]
    sizes: dict[Size, tuple[str, tuple[object, ...]]]

    def at(self, size: Size, shelf: Path) -> Path:
        """Return the data's folder, which contests share and a later run finds again."""
        arguments = self.sizes[size][1]
        family = self.write.__module__.rpartition(".")[2]
        folder = shelf / "-".join(map(str, (family, self.write.__name__.strip("_"), *arguments)))
        if not (done := folder.with_name(f"{folder.name}.written")).exists():
            folder.mkdir(parents=True, exist_ok=True)
            self.write(folder, *arguments)
            done.touch()
        return folder


class Contest(NamedTuple):
    """The script's numbers must match Nissl's findings of the same names, within `tolerance` of their size.

    A `follow_up` changes only the design.
    """

    recipe: str
    inputs: Inputs
    question: str
    library: str
    follow_up: str = ""
    tolerance: float = 0.02


def gathered() -> dict[str, tuple[Contest, Path]]:
    """Return each recipe's contest and the file of its script."""
    return {
        contest.recipe: (contest, Path(__file__).parents[1] / "plain" / f"{module.name}.py")
        for module in pkgutil.iter_modules(__path__)
        for contest in import_module(f"{__name__}.{module.name}").CONTESTS
    }
