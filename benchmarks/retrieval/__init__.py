"""How often a question finds its recipe and parameters with no language model.

Each .txt file here is a table of model-written questions:

    [eeg/muse-p300]                 a path under the data folder, or planted:NAME
    question => outcome
      > follow-up => outcome        revises the last question that is not indented

An outcome is `asks`, `refuses`, `tells TEXT` for a simple question, or `recipe key=value; key=value` with values as
`--set` takes them. ` & ` joins the steps of one plan, and ` || ` separates acceptable outcomes. A parameter that is not
listed must keep its default, or have the value that the recipe's preview would give it anyway.

Saying rightly that Nissl cannot do something counts as right. An answer about the unit or pairing is kept for later
questions on the same data.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from nissl.benchmarks.retrieval.judging import VERDICTS, SourceText, judge
from nissl.benchmarks.retrieval.tables import Case, read_cases


def judged(table: Path, data: Path | None, scratch: Path) -> Iterator[tuple[Case, str, str]]:
    """Return each case whose data is at hand, with its verdict and what happened."""
    from nissl.benchmarks.recipes import gathered

    sources: dict[str, SourceText] = {}
    for case in read_cases(table):
        if case.data not in sources and case.data.startswith("planted:"):
            folder = scratch / table.stem / str(len(sources))
            folder.mkdir(parents=True)
            sources[case.data] = SourceText(gathered("PLANTED")[case.data.removeprefix("planted:")](folder))
        elif case.data not in sources and data and (data / case.data).exists():
            sources[case.data] = SourceText(data / case.data)
        if case.data in sources:
            yield case, *judge(case, sources[case.data])


def main(data: Path | None = None) -> None:
    print(f"| Table | Questions | {' | '.join(each.capitalize() for each in VERDICTS)} | Data not at hand |")
    print("|---" * (len(VERDICTS) + 3) + "|")
    faults = []
    for table in sorted(Path(__file__).parent.glob("*.txt")):
        with TemporaryDirectory() as scratch:
            outcomes = list(judged(table, data, Path(scratch)))
        counts, total = Counter(verdict for _, verdict, _ in outcomes), len(outcomes)
        shares = " | ".join(f"{counts[each]} ({counts[each] / max(total, 1):.0%})" for each in VERDICTS)
        print(f"| {table.stem} | {total} | {shares} | {len(read_cases(table)) - total} |", flush=True)
        faults += [
            f"- {table.stem}, {verdict}: “{case.question}” on {case.data}. {happened}"
            for case, verdict, happened in outcomes
            if verdict != VERDICTS[0]
        ]
    print("", *faults, sep="\n")
