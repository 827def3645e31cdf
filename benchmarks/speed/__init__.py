"""Each recipe against a skilled user's script, as whole processes, and the parts of a run against their libraries."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from nissl.benchmarks.speed import contests, races
from nissl.benchmarks.speed.contests import Size
from nissl.errors import NisslError
from nissl.recipes import catalog

SIZES: tuple[Size, ...] = ("small", "lab")


def rows(
    recipes: Sequence[str], sizes: Sequence[Size], shelf: Path, bot: bool = True, profile: bool = True
) -> Iterator[str]:
    """Give the table's lines as they are measured. The simulated data stay on the `shelf`."""
    known = contests.gathered()
    yield races.HEADING
    for recipe in recipes or catalog.shipped():
        if recipe not in known:
            yield f"| {recipe} | no contest |"
            continue
        contest, script = known[recipe]
        for size in sizes:
            data, words = contest.inputs.at(size, shelf.resolve()), contest.inputs.sizes[size][0]
            try:
                yield races.race(contest, script, data, words, bot, profile and size == "lab").row()
            except NisslError as error:
                yield f"| {recipe} | {words} | FAILED: {' '.join(str(error).split())[-600:]} |"


def main() -> None:
    from nissl.benchmarks.speed import parts

    with TemporaryDirectory(prefix="nissl-speed-") as shelf:
        for line in rows([], SIZES, Path(shelf)):
            print(line, flush=True)
    print()
    for line in parts.rows():
        print(line, flush=True)
