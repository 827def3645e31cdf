import gzip
from statistics import mean, stdev

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nissl
from nissl.errors import InputError
from nissl.tables.spreadsheets import read_cells, read_table, read_tables
from tests.library.tables.saving import HEADER, LESION, ROWS, SHAM, as_csv, as_ods, as_xlsx, cells

FIRST, SECOND, BOTH = ROWS[:6], ROWS[6:], [*SHAM, *LESION]
SAVERS = pytest.mark.parametrize("save", [as_csv, as_xlsx])


def sem(values):
    return stdev(values) / len(values) ** 0.5


def under_each(*summaries):
    return [
        row
        for rows, values in ((FIRST, SHAM), (SECOND, LESION))
        for row in (*rows, *(each(rows[0][1], values) for each in summaries))
    ]


SUMMARISED = {
    "under each group": under_each(
        lambda g, v: ["AVG", g, mean(v)], lambda g, v: ["S.E.M.", g, sem(v)], lambda g, v: ["n", g, len(v)]
    ),
    "labelled in the group's column": under_each(lambda g, v: ["", f"mean {g}", round(mean(v), 1)]),
    "in another language": under_each(
        lambda g, v: ["Mittelwert", g, round(mean(v), 2)], lambda g, v: ["Streuung", g, round(stdev(v), 2)]
    ),
    "with no label": under_each(
        lambda g, v: ["", "", mean(v)], lambda g, v: ["", "", sem(v)], lambda g, v: []
    ),
    "in one cell": under_each(lambda g, v: ["mean ± SEM", g, f"{mean(v):.1f} ± {sem(v):.1f}"]),
    "out of date": under_each(lambda g, v: ["Mean", g, 250], lambda g, v: ["SD", g, 3]),
    "all at the end": [*ROWS, [], ["sham avg", "", mean(SHAM)], ["lesion avg", "", mean(LESION)]],
    "on top": [["Overall mean", "all", mean(BOTH)], *ROWS],
    "subtotals": [*under_each(lambda g, v: [f"{g} Total", "", sum(v)]), ["Grand Total", "", sum(BOTH)]],
}


@SAVERS
@pytest.mark.parametrize("form", SUMMARISED)
def test_summary_rows_are_left_out_wherever_they_stand(tmp_path, save, form):
    table = read_table(save(tmp_path, [HEADER, *SUMMARISED[form]]))
    assert cells(table) == ROWS
    assert "summarising others" in table.notes[0]


@pytest.mark.parametrize("labels", [["Mean", "SD"], None])
def test_summaries_below_columns_of_different_lengths_go(tmp_path, labels):
    rows = [["sham", "lesion"], *zip(SHAM, [*LESION, ""], strict=True)]
    rows += [[mean(SHAM), mean(LESION)], [stdev(SHAM), stdev(LESION)]]
    if labels:
        rows = [[label, *row] for label, row in zip([""] * 7 + labels, rows, strict=True)]
    frame = read_table(as_csv(tmp_path, rows)).frame
    assert {name: values.dropna().tolist() for name, values in frame.items()} == {
        "sham": SHAM,
        "lesion": LESION,
    }


@given(seed=st.integers(0, 10**6), digits=st.integers(0, 3), size=st.integers(4, 30))
def test_observations_are_never_taken_for_summaries(tmp_path_factory, seed, digits, size):
    values = np.random.default_rng(seed).normal(20, 4, size).round(digits).tolist()
    levels = ["low", "average", "high", "N", "max"]
    rows = [[f"r{at}", levels[at % 5], value] for at, value in enumerate(values)]
    assert len(read_table(as_csv(tmp_path_factory.mktemp("t"), [HEADER, *rows])).frame) == size


def test_small_skewed_counts_are_no_means_of_each_other(tmp_path):
    for seed in range(20):
        random = np.random.default_rng(seed)
        weights = np.ceil(random.lognormal(0.5, 1.3, 300)).astype(int)
        rows = [
            [f"n{at}" if at % 50 > 5 else "gut" + "abcdef"[at % 50], each] for at, each in enumerate(weights)
        ]
        assert len(read_table(as_csv(tmp_path, [["cell", "synapses"], *rows])).frame) == 300


def first_only(rows, place):
    return [
        [
            "" if column == place and at and rows[at - 1][place] == cell else cell
            for column, cell in enumerate(row)
        ]
        for at, row in enumerate(rows)
    ]


def test_a_merged_cell_holds_for_its_rows_and_no_others(tmp_path):
    rows = first_only([*ROWS, ["r12", "lesion", 240.5]], 1)
    table = read_table(as_xlsx(tmp_path, [["Water maze"], HEADER, *rows], ["A1:C1", "B3:B8", "B9:B13"]))
    assert cells(table)[:-1] == ROWS
    assert table.frame["surgery"].isna().tolist()[-1]


@pytest.mark.parametrize("save", [as_csv, as_ods])
def test_a_label_in_the_first_row_of_its_block_holds_for_the_block(tmp_path, save):
    assert cells(read_table(save(tmp_path, [HEADER, *first_only(ROWS, 1)]))) == ROWS


def test_sparse_remarks_and_measures_are_not_filled_down(tmp_path):
    extra = {0: ["bit the handler", 310], 5: ["wet", 295]}
    rows = [[*HEADER, "seen", "weight"], *([*row, *extra.get(at, ["", ""])] for at, row in enumerate(ROWS))]
    assert read_table(as_csv(tmp_path, rows)).frame.count().tolist() == [11, 11, 11, 2, 2]


@SAVERS
def test_a_heading_above_each_group_becomes_a_column(tmp_path, save):
    rows = [
        ["rat", "latency"],
        ["sham"],
        *(row[::2] for row in FIRST),
        ["lesion"],
        *(row[::2] for row in SECOND),
    ]
    assert cells(read_table(save(tmp_path, rows)), ["rat", "section", "latency"]) == ROWS


@SAVERS
def test_tables_one_below_the_other_keep_their_headings(tmp_path, save):
    blocks = [[[own[0][1]], HEADER[::2], *(row[::2] for row in own), []] for own in (FIRST, SECOND)]
    assert cells(read_table(save(tmp_path, [*blocks[0], *blocks[1]])), ["rat", "section", "latency"]) == ROWS


@SAVERS
def test_tables_side_by_side_are_stacked(tmp_path, save):
    body = [[*left[::2], "", *right[::2]] for left, right in zip(FIRST, [*SECOND, [""] * 3], strict=True)]
    rows = [["sham", "", "", "lesion", ""], ["rat", "latency", "", "rat", "latency"], *body]
    assert cells(read_table(save(tmp_path, rows)), ["rat", "group", "latency"]) == ROWS


WIDE = ["latency early", "latency late", "speed early", "speed late"]
HEADERS = {
    "ids above": ([["rat", "surgery", "latency", "", "speed", ""], ["", "", *["early", "late"] * 2]], WIDE),
    "ids below": ([["", "", "latency", "", "speed", ""], ["rat", "surgery", *["early", "late"] * 2]], WIDE),
    "every cell filled": (
        [["rat", "surgery", *["latency"] * 2, *["speed"] * 2], ["", "", *["early", "late"] * 2]],
        WIDE,
    ),
    "title and units": (
        [
            ["Maze"],
            [],
            ["", "", "latency", "", "speed", ""],
            ["rat", "surgery", *["early", "late"] * 2],
            ["", "", *"ssmm"],
        ],
        WIDE,
    ),
    "numbered days": (
        [["rat", "surgery", "day", "", "", ""], ["", "", 1, 2, 3, 4]],
        [f"day {n}" for n in "1234"],
    ),
    "explanations": (
        [["rat", "surgery", *"abcd"], ["ear tag", "what was done", *["time to the platform"] * 4]],
        list("abcd"),
    ),
    "sections": ([["Animal", "", "Maze", "", "Field", ""], ["rat", "surgery", *"abcd"]], list("abcd")),
}


@SAVERS
@pytest.mark.parametrize("form", HEADERS)
def test_several_header_rows_name_the_columns(tmp_path, save, form):
    header, names = HEADERS[form]
    body = [[*row, row[2] + 1, row[2] + 2, row[2] + 3] for row in ROWS]
    table = read_table(save(tmp_path, [*header, *body]))
    assert (list(table.frame), cells(table)) == (["rat", "surgery", *names], body)


def test_a_first_row_with_a_remark_for_a_value_is_no_header(tmp_path):
    table = read_table(as_csv(tmp_path, [HEADER, ["r0", "sham", "escaped"], *ROWS]))
    assert (len(table.frame), table.frame["latency"].count()) == (12, 11)


def test_sheets_of_different_animals_are_one_table_and_can_still_be_named(tmp_path):
    later = [["Latency", "Rat", "Surgery", "remark"], *([row[2], *row[:2], "ok"] for row in ROWS[1::2])]
    data = nissl.open(as_xlsx(tmp_path, {"spring": [HEADER, *ROWS[::2]], "autumn": later}))
    assert cells(data.table(), HEADER) == [*ROWS[::2], *ROWS[1::2]]
    assert data.table().frame["sheet"].tolist() == ["spring"] * 6 + ["autumn"] * 5
    assert cells(data.table("autumn"), HEADER) == ROWS[1::2]


def test_two_versions_of_the_same_animals_are_never_pooled_unasked(tmp_path):
    scaled = [[*row[:2], row[2] / 200] for row in ROWS]
    file = as_xlsx(tmp_path, {"raw": [HEADER, *ROWS], "scaled": [HEADER, *scaled]})
    assert [each.name for each in read_tables(file)] == ["t.xlsx:raw", "t.xlsx:scaled", "t.xlsx"]
    file = as_xlsx(tmp_path, {"all": [HEADER, *ROWS], "included": [HEADER, *ROWS[1:]]})
    assert [each.name for each in read_tables(file)] == ["t.xlsx:all", "t.xlsx:included"]


def test_opendocument_and_gzipped_tables_are_read(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(as_csv(tmp_path, [HEADER, *ROWS]).read_bytes()))
    assert (
        cells(read_table(tmp_path / "t.csv.gz"))
        == cells(read_table(as_ods(tmp_path, [HEADER, *ROWS])))
        == ROWS
    )
    assert read_cells(tmp_path / "t.ods")["a"][1] == ["r1", "sham", "212.4"]


@pytest.mark.parametrize(("name", "message"), [("t.csv.gz", "not gzipped"), ("t.xls", "Save it again")])
def test_a_damaged_file_is_refused_plainly(tmp_path, name, message):
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize("digits", [0, 1])
@pytest.mark.parametrize("form", ["side by side", "no ids", "blank ids"])
def test_a_bare_mean_that_is_rounded_like_the_data_goes(tmp_path, form, digits):
    values = np.random.default_rng(0).normal(400, 60, (8, 2)).round(digits)
    values = np.vstack([values, values.mean(axis=0).round(digits)])
    rows = [["sham", "lesion"], *values.tolist()]
    if form != "side by side":
        rows = [
            [f"r{group}{at}" if at < 8 else "", group, each]
            for group, own in zip(*(rows[0], values.T.tolist()), strict=True)
            for at, each in enumerate(own)
        ]
        rows = [row[1:] if form == "no ids" else row for row in (HEADER, *rows)]
    assert read_table(as_csv(tmp_path, rows)).frame.select_dtypes("number").size == 16


def test_a_last_value_that_may_be_a_mean_is_named_unless_it_has_an_id(tmp_path):
    values = [31.2, 44.5, 38.1, 35.9, 41.3, 38.2]
    table = read_table(as_csv(tmp_path, [["group", "latency"], *(["sham", each] for each in values)]))
    assert len(table.frame) == 6 and "row 7 may be the mean" in table.notes[0]
    table = read_table(
        as_csv(tmp_path, [HEADER, *([f"r{at}", "sham", each] for at, each in enumerate(values))])
    )
    assert len(table.frame) == 6 and not table.notes
