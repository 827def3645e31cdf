"""A table gives the clean table's answer however a lab saved it."""

from statistics import mean

import pytest

import nissl
from nissl import output
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.reading import read
from nissl.recipes.reading.questions import Unable
from tests.library.tables.saving import HEADER, LESION, ROWS, SHAM, as_csv, as_xlsx

DIFFERENCE = pytest.approx(mean(LESION) - mean(SHAM))
COLUMNS = list(zip(SHAM, [*LESION, ""], strict=True))
PAIRS = list(zip(SHAM, LESION, strict=False))


@pytest.fixture
def ask(tmp_path, monkeypatch):
    (folder := tmp_path / "output").mkdir()
    monkeypatch.setenv("NISSL_OUTPUT", str(folder))
    monkeypatch.setattr(nissl, "save_figure", lambda *_: None)

    def ask(question, file):
        data = nissl.open(file)
        (call,) = read(question, nissl.describe(data)).requests
        recipe = {}
        exec(catalog.find(call.recipe).source, recipe)
        recipe["run"](data, recipe["Parameters"](**call.parameters))
        return output.read_result(folder)

    return ask


def test_spike_times_in_a_wider_table_are_refused_with_the_layouts_that_are_read(ask, tmp_path):
    rows = [f"{at % 2},{at**1.5 / 100},{at % 7}" for at in range(300)]
    (file := tmp_path / "spikes.csv").write_text("\n".join(["unit,spike_time,amplitude", *rows]))
    with pytest.raises(Unable) as refusal:
        ask("What is the firing rate and the ISI coefficient of variation of each unit?", file)
    assert "from NWB, from a Phy or Kilosort folder" in refusal.value.clarification.question


def headline(result):
    return result.findings[0].value, result.findings[0].n


@pytest.mark.parametrize("question", ["t-test lesion vs sham", "does lesion differ from sham?"])
def test_a_column_for_each_group_is_compared(ask, tmp_path, question):
    result = ask(question, as_csv(tmp_path, [["sham", "lesion"], *COLUMNS]))
    assert (headline(result), result.exclusions) == ((DIFFERENCE, 11), [])


def test_columns_with_ids_of_their_own_are_not_paired(ask, tmp_path):
    rows = [
        ["rat", "sham", "rat", "lesion"],
        *([at, one, at, other] for at, (one, other) in enumerate(COLUMNS)),
    ]
    assert headline(ask("t-test lesion vs sham", as_csv(tmp_path, rows))) == (DIFFERENCE, 11)


def test_two_measures_of_each_animal_stay_paired(ask, tmp_path):
    rows = [
        ["rat", "sex", "pre", "post"],
        *([f"r{at}", "FM"[at % 2], *pair] for at, pair in enumerate(PAIRS)),
    ]
    expected = pytest.approx(mean(LESION) - mean(SHAM[:5]))
    assert headline(ask("t-test post vs pre", as_csv(tmp_path, rows))) == (expected, 5)


def test_columns_that_may_be_pairs_or_measures_are_asked_about(ask, tmp_path):
    file = as_csv(tmp_path, [["before", "after"], *PAIRS])
    with pytest.raises(InputError, match="from one individual"):
        ask("t-test after vs before", file)
    with pytest.raises(InputError, match="from one individual"):
        ask("after vs before", file)


def test_the_times_of_a_time_course_are_no_measure(ask, tmp_path):
    rows = [[*row[:-1], row[-1] + minute / 100, minute] for row in ROWS for minute in range(0, 60, 5)]
    result = ask("compare lesion vs sham", as_csv(tmp_path, [[*HEADER, "minute"], *rows]))
    assert (result.findings[0].name, headline(result)) == ("difference", (DIFFERENCE, 11))


def sheets(own):
    return {
        group: [own(HEADER), *(own(row) for row in ROWS if row[1] == group)] for group in ("sham", "lesion")
    }


@pytest.mark.parametrize("own", [lambda row: row[::2], lambda row: row[2:]])
def test_a_sheet_for_each_group_is_compared(ask, tmp_path, own):
    assert headline(ask("is latency higher in lesion vs sham", as_xlsx(tmp_path, sheets(own)))) == (
        DIFFERENCE,
        11,
    )


def test_animals_numbered_anew_on_each_sheet_are_asked_about(ask, tmp_path):
    book = {
        name: [["rat", "latency"], *enumerate(own, 1)] for name, own in (("sham", SHAM), ("lesion", LESION))
    }
    with pytest.raises(InputError, match="same ids in rat"):
        ask("is latency higher in lesion vs sham", as_xlsx(tmp_path, book))
    result = ask("is latency higher in lesion vs sham, unpaired", as_xlsx(tmp_path, book))
    assert headline(result) == (DIFFERENCE, 11)
    assert {each.name: each.value for each in result.findings}["count rat"] == 11


@pytest.mark.parametrize(
    ("control", "other"), [("Bb", "bb"), ("RrYy", "rrYy"), ("+/+", "-/-"), ("ACh", "NA")]
)
def test_groups_are_named_as_the_lab_spells_them(ask, tmp_path, control, other):
    rows = [[rat, control if group == "sham" else other, value] for rat, group, value in ROWS]
    rows += [[f"x{at}", "third", 90.5 + at] for at in range(5)]
    file = as_csv(tmp_path, [HEADER, *rows])
    assert headline(ask(f"is latency different in {other} vs {control}", file)) == (DIFFERENCE, 11)


def test_what_was_left_out_of_a_measure_is_a_caveat(ask, tmp_path):
    file = as_csv(tmp_path, [HEADER, *ROWS, ["r20", "sham", "n.d."], ["r21", "lesion", -999]])
    result = ask("is latency higher in lesion vs sham", file)
    assert headline(result) == (DIFFERENCE, 11)
    assert all(word in " ".join(result.caveats) for word in ("n.d.", "-999"))


@pytest.mark.parametrize(
    ("cells", "message"), [(["<50"] * 4, "too many: 40% of sham"), (["201*"], r"holds '201\*'")]
)
def test_cells_that_cannot_just_be_left_out_are_named(ask, tmp_path, cells, message):
    file = as_csv(tmp_path, [HEADER, *ROWS, *([f"x{at}", "sham", cell] for at, cell in enumerate(cells))])
    with pytest.raises(InputError, match=message):
        ask("is latency higher in lesion vs sham", file)
