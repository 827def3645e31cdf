import io
import zipfile

import docx
import openpyxl
import pandas as pd
import pytest
from pybtex.database import parse_string

from nissl.agents.report import evidence, paper
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import EarlierStep, Step
from nissl.documents import packing
from nissl.findings import UNIT_CODE, Bound, Exclusion, Finding, MethodStep, Reported, Robustness
from nissl.profile import Profile
from tests.agents.report.conftest import SCORE, begun, ended

FORMULA = '=HYPERLINK("x") <w:b/> & {\\input} @misc'


@pytest.fixture
def packed(tmp_path):
    def pack(result, table=None, **fields):
        run = begun(Step(title="Compare", recipe="compare_groups", unit="mouse"), **fields)
        part = ended(run, 1, result=result)
        if table is not None:
            table.to_csv(part.location / "output" / "values.csv", index=False)
        packing.pack(paper.compose([evidence.gather(run, Answer(parts=[part]))]), tmp_path)
        return zipfile.ZipFile(tmp_path / "for_the_paper.zip")

    return pack


def text_of(bundle):
    return "\n".join(each.text for each in docx.Document(bundle.open("manuscript.docx")).paragraphs)


def book(bundle, name):
    return openpyxl.load_workbook(io.BytesIO(bundle.read(name)))


def test_the_manuscript_speaks_to_a_reader_and_cites_what_its_methods_used(packed):
    bundle = packed(
        Reported(
            findings=[SCORE],
            methods=[MethodStep(stage="statistics", text="Pairs were corrected.", cites=("holm1979",))],
            caveats=["In 3 trials the choice was wrong. Say “correct trials only” to drop them."],
            robustness=Robustness(sentence="Holds in all 5 variants.", is_fragile=False, figure="curve.png"),
        )
    )
    text = text_of(bundle)
    assert "Pairs were corrected (Holm, 1979)." in text and "Holm S (1979)" in text
    assert "This result holds in all 5 variants (Figure S1)." in text
    assert "In 3 trials the choice was wrong.\n" in text and "Say" not in text
    assert "holm1979" in parse_string(bundle.read("references.bib").decode(), "bibtex").entries


def test_a_bound_is_marked_in_the_text_and_in_the_table(packed):
    bundle = packed(Reported(findings=[Finding(name="r", value=0.5, p=Bound(1 / 1001), n=40)]))
    row = dict(zip(*book(bundle, "statistics.xlsx").active.values, strict=True))
    assert (row["Estimate"], row["p is an upper bound"]) == (0.5, "yes")
    assert "p < 0.001" in text_of(bundle) and "Incomplete." in text_of(bundle)


def test_users_text_stays_text_in_every_file(packed):
    result = Reported(
        findings=[Finding(name=FORMULA, value=1.5)], figures=["a.png"], legends={"a.png": FORMULA}
    )
    table = pd.DataFrame({"id": ["007", FORMULA], "value": [1.5, 2]})
    bundle = packed(result, table, profile=Profile(kind="table", name=FORMULA))
    cells = [
        cell
        for name in ("statistics.xlsx", "source_data.xlsx")
        for sheet in book(bundle, name)
        for row in sheet
        for cell in row
    ]
    assert [cell.data_type for cell in cells if cell.value in (FORMULA, "007")] == ["s", "s", "s"]
    assert f"Figure 1. {FORMULA}" in text_of(bundle)
    assert len(parse_string(bundle.read("references.bib").decode(), "bibtex").entries) <= 1


def test_source_data_that_is_too_large_for_a_sheet_comes_whole(packed, monkeypatch, tmp_path):
    monkeypatch.setattr(packing, "MOST_CELLS_IN_A_SHEET", 10)
    table = pd.DataFrame({"value": range(11)})
    bundle = packed(Reported(findings=[SCORE], figures=["a.png"]), table)
    (name,) = (each for each in bundle.namelist() if each.endswith(".csv"))
    pd.testing.assert_frame_equal(pd.read_csv(bundle.open(name), encoding="utf-8-sig"), table)
    assert "comes whole as CSV" in (tmp_path / "notes.txt").read_text()


def test_a_paper_has_no_codes_of_its_units(packed):
    exclusions = [Exclusion.of(["sub-03"], "person", "too noisy")]
    table = pd.DataFrame({"unit number": [1, 2], "value": [1.5, 2], UNIT_CODE: ["sub-01", "sub-02"]})
    bundle = packed(Reported(findings=[SCORE], figures=["a.png"], exclusions=exclusions), table)
    assert list(book(bundle, "source_data.xlsx").worksheets[1].values)[:2] == [
        ("unit number", "value"),
        (1, 1.5),
    ]
    assert "1 person (too noisy)" in text_of(bundle) and "sub-03" not in text_of(bundle)


def test_how_the_question_was_read_is_no_limitation_of_a_paper():
    run = begun(Step(title="Compare", recipe="compare_groups"))
    answer = Answer(parts=[ended(run, 1)], warnings=["I took “mass” as weight.", "The data is new."])
    text = paper.compose([evidence.gather(run, answer)]).manuscript.model_dump_json()
    assert "I took" not in text and "The data is new." in text


def test_the_methods_say_whose_table_a_recipe_took_and_what_is_a_copy():
    def taking(run_id):
        step = Step(title="Compare", recipe="compare_groups", reads=[EarlierStep(run=run_id, step=2, turn=1)])
        run = begun(step)
        run.answer = Answer(parts=[ended(run, 1, copied_from="third")])
        return run

    results = paper.standing([taking("first"), taking("second")])
    text = paper.methods_text(results)[0]
    assert all(f"took its table from step 2 of run {each}." in text for each in ("first", "second"))
    assert "This result is that of run third, and no further analysis." in text
