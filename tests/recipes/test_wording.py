import ast
from pathlib import Path

import pytest

from nissl.agents.values.answers import Answer
from nissl.findings import Exclusion
from nissl.phrases import left_out
from tests.recipes.wording import internals

ROOT = Path(__file__).parents[2]
# These speak to who writes a script or a file of facts.
FOR_PROGRAMMERS = (
    "nissl/stats/",
    "nissl/study/facts.py",
    "nissl/data/opening.py",
    "nissl/data/sessions/series.py",
)


@pytest.mark.parametrize(
    "text",
    [
        "keeping sex != 1",
        "Set unit to the pairs.",
        "state site.kind=amount",
        "Use session.using(rate)",
        "Give `rate`.",
        "tuning_maps saves them",
        "It needs sample_rate.",
        "1 session, 0 trials",
        "The mean is nan.",
    ],
)
def test_internals_are_found(text):
    assert internals(text)


def test_no_refusal_or_question_is_written_in_code():
    files = [*(ROOT / "nissl").rglob("*.py"), *(ROOT / "recipes").glob("*/*/analysis.py")]
    found = [
        (file.name, part.value)
        for file in files
        if not str(file.relative_to(ROOT)).startswith(FOR_PROGRAMMERS)
        for call in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(call, ast.Call)
        and getattr(call.func, "id", "") in ("InputError", "Ambiguous")
        and call.args
        for part in getattr(call.args[0], "values", call.args[:1])
        if isinstance(part, ast.Constant) and internals(part.value)
    ]
    assert len(files) > 200
    assert not found


def test_many_reasons_of_one_form_share_a_clause_and_others_keep_theirs():
    lacking = [Exclusion(count=2 + at % 3, unit="cell", reason=f"no value for peak{at}") for at in range(49)]
    unread = [Exclusion(count=1, unit="person", reason=f"S{at}: no EEG channels") for at in range(4)]
    others = [
        Exclusion(count=7, unit="cell", reason="too few reads"),
        Exclusion(count=0, unit="cell", reason="flat"),
    ]
    assert left_out([*lacking, *others, *unread]) == (
        "Left out: 2 to 4 cells each (no value for peak0, peak1, peak2 and 46 more); 7 cells (too few reads); "
        "1 person each (S0, S1, S2 and S3: no EEG channels)."
    )


def test_repeated_caveats_are_summed_up_and_are_not_notes_as_well():
    skewed = [f"The counts in gene{at} are skewed, so a few weigh much (p = 0.{at})." for at in range(30)]
    answer = Answer(parts=[], warnings=[*skewed, "The groups differ in age."], notes_on_data=skewed[3:5])
    assert answer.caveats == [
        f"{skewed[0]} The same goes for gene1, gene2, gene3, gene4, gene5 and 24 more.",
        "The groups differ in age.",
    ]
    assert answer.notes == []
