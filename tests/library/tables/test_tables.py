import json
import unicodedata

import pandas as pd
import pytest

from nissl.data.columns import describe_table
from nissl.errors import InputError
from nissl.selection.rows import select
from nissl.tables.spreadsheets import read_table
from nissl.tables.table import Meaning, Table

CLEAN = "id\tgroup\tscore\na\tpatient\t21.5\nb\tcontrôle\t30\nc\tpatient\tn/a\nd\tcontrôle\t28.25\ne\tpatient\t9\n"
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ",").encode(),
    "title, padding and empty rows": ("Study 2\n\n" + CLEAN.replace("\t", " \t ") + "\t\t\n").encode(),
    "other case and a full stop": CLEAN.replace("a\tpatient", "a\tPatient.").encode(),
    "spreadsheet error": CLEAN.replace("n/a", "#DIV/0!").encode(),
    "a row of units": CLEAN.replace("score\n", "score\n\t\t(ms)\n").encode(),
    "a row of totals": (CLEAN + "Total\t\t88.75\n").encode(),
    "full-width digits": CLEAN.replace("30", "\uff13\uff10").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "people.tsv").write_bytes(SAVED[form])
    (tmp_path / "people.json").write_text(json.dumps({"Group": {"levels": {"contrôle": "Healthy"}}}))
    table = read_table(tmp_path / "people.tsv")
    assert table.frame["score"].fillna(-1).tolist() == [21.5, 30, -1, 28.25, 9]
    assert select(table, "person", "GROUP", [], []).sized_names() == ["Healthy (2 people)", "patient (3)"]


@pytest.mark.parametrize(
    ("text", "sidecar", "message"),
    [
        ("id;score\na;1,234\nb;2,500\n", "{}", "decimal comma or a thousands separator"),
        ("id,score\n", "{}", "no rows"),
    ],
)
def test_an_ambiguous_or_broken_table_is_refused_with_the_cause(tmp_path, text, sidecar, message):
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    (tmp_path / "people.json").write_text(sidecar)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "people.csv")


def test_a_broken_sidecar_costs_only_itself(tmp_path):
    (tmp_path / "people.tsv").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "people.json").write_text('{"group": {},}')
    table = read_table(tmp_path / "people.tsv")
    assert len(table.frame) == 5
    assert "people.json is not valid JSON" in table.notes[0]


def test_names_ids_and_dates_never_reach_the_profile_or_a_message():
    private = {
        "Name": ["Ada Quill", "Bo Marsh"] * 4,
        "patientID": [77123, 77124] * 4,
        "subject": ["xq1", "xq2"] * 4,
        "seen": ["2021-03-14", "2021-04-15"] * 4,
        "scan": ["14/03/2021", "15/04/2021"] * 4,
        "visit_date": [20210314, 20210415] * 4,
        "contact": [f"Cy Reed {letter}" for letter in "abcdefgh"],
    }
    public = {"group_name": ["a", "b"] * 4, "stimulus_id": [1, 2] * 4, "patient": ["yes", "no"] * 4}
    table = Table("people", pd.DataFrame(private | public))
    columns = describe_table(table).columns
    assert [each.name for each in columns if each.levels or each.range] == list(public)
    with pytest.raises(InputError, match=r"There is no Name “x”\.$"):
        select(table, "person", "Name", ["x"], [])


def test_true_minus_signs_and_spaced_thousands_are_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n−1;1 234,5\n1;2,5\n−1;3\n", encoding="utf-8")
    assert read_table(tmp_path / "t.csv").frame.to_dict("list") == {"a": [-1, 1, -1], "b": [1234.5, 2.5, 3]}


def test_a_row_that_is_only_called_total_stays(tmp_path):
    (tmp_path / "t.csv").write_text("scale,alpha\nmood,0.7\nsleep,0.6\ntotal,0.9\n")
    assert len(read_table(tmp_path / "t.csv").frame) == 3


def test_every_row_is_either_kept_or_counted():
    frame = pd.DataFrame({"dose": [2, 10, 2, 10, 50, None, 2, 10], "age": [70, 70, 70, 70, 70, 70, 20, None]})
    chosen = select(Table("people", frame), "person", "dose", ["2.0", "10"], ["age >= 60"])
    assert chosen.sizes == [2, 2]
    assert [each.count for each in chosen.exclusions] == [1, 1, 2]
    assert select(Table("people", frame), "person", "dose", [], []).names == ["dose 2", "dose 10", "dose 50"]


def test_groups_with_long_or_equal_meanings_get_short_distinct_names():
    meaning = Meaning(levels=dict.fromkeys("ab", "people who were seen at the clinic " * 10))
    table = Table("people", pd.DataFrame({"group": list("abab")}), {"group": meaning})
    first, second = select(table, "person", "group", [], []).names
    assert first != second
    assert len(first) < 70
