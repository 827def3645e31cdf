"""The placebo with no sandbox, for code that you trust: it runs on a copy of the data."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nissl.files.mounts import list_files
from nissl.findings import Reported
from nissl.placebo.copies import StandIn
from nissl.placebo.judging import judge
from nissl.placebo.maker import prepare
from nissl.placebo.reports import Judgement, Outline


def check(
    analyse: Callable[[Path], Reported], data: Path, target: str, unit: str = "", seed: int = 0
) -> Judgement:
    """The verdict on `analyse`, which is given the path of a file or folder. The data is left as it is."""
    with placebos(data, target, unit, seed) as (copy, outline, become):

        def run(number: int) -> Reported | str:
            become(number)
            try:
                return analyse(copy)
            except Exception as error:
                return f"{type(error).__name__}: {error}"

        return judge(analyse(copy), outline, run)


@contextmanager
def placebos(
    data: Path, target: str, unit: str, seed: int
) -> Iterator[tuple[Path, Outline, Callable[[int], None]]]:
    """Yield a copy of the data, what will be moved in it, and a function that makes it the placebo of a number."""
    maker = prepare(list_files([data]).files, target, unit)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, data.name)
        (shutil.copytree if data.is_dir() else shutil.copy)(data, copy)
        stand_ins: dict[Path, StandIn] = {}

        def become(number: int) -> None:
            for file, content in maker.make([seed, number]).items():
                stand_ins.setdefault(file, StandIn(file, copy / file.relative_to(data))).become(content)

        yield copy, maker.outline, become
