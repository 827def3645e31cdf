"""Exclusions and saved tables say who, by ids that a later step can use."""

import h5py
import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.findings import MOST_RECORDED_IDS, UNIT_CODE, Exclusion
from nissl.phrases import left_out
from tests.samples import small_cohort, spike_trains, trial_table, write_nwb

pytestmark = pytest.mark.slow

QUICK = {"robustness": "none"}
DELAY = {"target": "side", "event": "delay_time", "start": 0, "stop": 1}
WORDS = ["Okafor", "Lindqvist", "Tanaka", "Moreau", "Haddad", "Novak", "Silva", "JK", "Adeyemi", "Byrne"]


def saved(folder, name):
    path = max(folder.glob(f"*/{name}.csv"), key=lambda each: each.stat().st_mtime_ns)
    return pd.read_csv(path, dtype={UNIT_CODE: str, "unit": str})


def mice(rows=1):
    """Return 16 mice in shuffled rows, so that no id follows from a position."""
    random = np.random.default_rng(0)
    ids = random.permutation(np.arange(101, 117))
    frame = pd.DataFrame({"mouse": [f"m{each}" for each in ids], "line": ["WT", "KO"] * 8})
    frame = frame.assign(weight=random.normal(25, 2, 16).round(3)).loc[np.repeat(range(16), rows)]
    size = len(frame)
    frame = frame.assign(
        grip=random.normal(40, 5, size).round(3),
        speed=random.normal(9, 1, size).round(3),
        angle=random.uniform(10, 80, size).round(3),
        days=random.uniform(5, 90, size).round(3),
        died=random.permutation(np.arange(size) % 4 > 0).astype(int),
    )
    return frame.sample(frac=1, random_state=1).reset_index(drop=True)


def written(frame, folder):
    frame.to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def test_each_way_of_losing_a_mouse_names_it(run_recipe, tmp_path):
    frame = mice().set_index("mouse")
    frame.loc["m103", "line"], frame.loc["m108", "weight"], frame.loc["m111", "grip"] = None, np.nan, np.nan
    asked = {"target": "line", "measures": ["grip"], "covariates": ["weight"], "where": ["mouse != m115"]}
    result = run_recipe("compare_groups", written(frame.reset_index(), tmp_path), **asked, **QUICK)
    assert [each.who + each.lost_whole for each in result.exclusions] == [
        ("m115",),
        ("m103",),
        ("m108",),
        ("m111",),
    ]
    assert "m111" not in left_out(result.exclusions)
    assert "1 mouse (no value for grip): m111;" in left_out(result.exclusions, 20)


def test_rows_within_a_mouse_name_it_only_if_none_is_left(run_recipe, tmp_path):
    frame = mice(rows=4)
    frame.loc[frame["mouse"] == "m105", "grip"] = np.nan
    frame.loc[frame.index[frame["mouse"] == "m109"][:3], "grip"] = np.nan
    result = run_recipe("compare_groups", written(frame, tmp_path), target="line", measures=["grip"], **QUICK)
    assert (
        left_out(result.exclusions, 20)
        == "Left out: 7 rows (no value for grip), and with them 1 mouse: m105."
    )


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(
    ("recipe", "asked", "table", "column"),
    [
        ("compare_groups", {"target": "line", "measures": ["grip"]}, "units", "grip"),
        ("compare_groups", {"target": "line", "measures": ["angle"]}, "units", "angle"),
        ("compare_groups", {"target": "line", "measures": ["days"]}, "units", "days"),
        ("compare_groups", {"target": "line", "measures": ["died"]}, "units", "died"),
        ("association", {"outcome": "grip", "measures": ["weight"]}, "points", "grip"),
        (
            "association",
            {"outcome": "grip", "measures": ["weight", "speed"], "jointly": True},
            "points",
            "grip",
        ),
        (
            "compare_groups",
            {"target": "line", "measures": ["grip"], "analysis": "equivalence", "margin": 5},
            "points",
            "grip",
        ),
    ],
)
def test_a_saved_value_stands_beside_the_code_of_its_own_mouse(
    run_recipe, tmp_path, rows, recipe, asked, table, column
):
    frame = mice(rows)
    first = frame["mouse"][0]
    run_recipe(recipe, written(frame, tmp_path), **asked, where=[f"mouse != {first}"], **QUICK)
    found = saved(tmp_path, table).groupby(UNIT_CODE)[column].mean()
    expected = frame.groupby("mouse")[column].mean().drop(first)
    assert list(found.index) == list(expected.index)
    # A slope within mice is drawn from rows that are centred on their own mouse.
    if not (rows > 1 and "jointly" in asked):
        assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=1 if column == "angle" else 1e-6)


@pytest.mark.parametrize(("column", "is_shown"), [("subject", False), ("ID", False), ("monkey", True)])
def test_a_word_is_given_as_an_id_only_where_it_is_no_person(run_recipe, tmp_path, column, is_shown):
    frame = mice()[:10].assign(mouse=WORDS, line=["WT", "KO"] * 5).rename(columns={"mouse": column})
    frame.loc[[0, 7], "grip"] = np.nan
    data = nissl.open(written(frame, tmp_path))
    # As if de-identification had missed them.
    data.table().frame[column] = WORDS
    run_recipe("compare_groups", data, target="line", measures=["grip"], robustness="full")
    text = "".join(each.read_text() for each in tmp_path.glob("*/*") if each.suffix in (".csv", ".jsonl"))
    assert [word in text for word in WORDS] == [is_shown] * len(WORDS)


def test_many_ids_are_cut_short_and_hidden_ones_are_counted():
    many = Exclusion.of([f"c{at}" for at in range(60)], "cell", "flat")
    assert left_out([many], 20).endswith("c18, c19 and 40 more.")
    assert left_out([many], 60).endswith("c58 and c59.")
    mixed = Exclusion.of(["Okafor", "S2", "ward 2 / Novak"], "person", "moved")
    assert left_out([mixed], 20) == "Left out: 3 people (moved): S2 and 2 more."
    assert Exclusion.model_validate_json(mixed.model_dump_json()) == mixed
    assert not Exclusion.of(range(MOST_RECORDED_IDS + 1), "cell", "flat").who


def test_a_cohort_names_who_is_filtered_and_who_has_no_recording(tmp_path):
    small_cohort(tmp_path)
    table = pd.read_csv(tmp_path / "participants.tsv", sep="\t")
    more = table[:1].assign(participant_id="sub-99")
    pd.concat([table, more]).to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    data = nissl.open(tmp_path)
    second = data.participants.frame.index[1]
    contrast = nissl.parameters.SubjectContrast(target="", where=[f"subject != {second}"])
    assert [each.who for each in nissl.select_subjects(data, contrast).people.exclusions] == [
        ("sub-99",),
        (second,),
    ]


def session(path):
    """Write units whose ids are one another's positions. That with id 1 prefers a side, and 4 is noise."""
    trials = trial_table()
    trains = spike_trains(trials, 5)
    extra = trials["delay_time"][trials["side"] == "left"].to_numpy()[:, None] + np.linspace(0.1, 0.9, 30)
    trains[3] = np.sort(np.r_[trains[3], extra.ravel()])
    write_nwb(path, trials, trains, units={"quality": ["noise", "good", "fair", "good", "good"]})
    with h5py.File(path, "r+") as file:
        file["units/id"][:] = [4, 3, 0, 1, 2]
    return path


def spikes_drawn(figure):
    raster = next(each for each in figure.axes if each.get_title().startswith("Unit "))
    drawn = [len(each.get_offsets()) for each in raster.collections]
    return raster.get_title(), sum(drawn) + sum(len(each.get_xdata()) for each in raster.lines[:-1])


def test_the_best_unit_of_a_table_is_the_one_in_the_raster(run_recipe, tmp_path, drawn):
    file, kept = session(tmp_path / "a.nwb"), {"unit_where": ["quality != fair"]}
    result = run_recipe("selectivity", file, **DELAY, **kept, **QUICK, permutations=200)
    assert [each.who for each in result.exclusions] == [("4",), ("0",)]
    table = saved(tmp_path, "units")
    best = table["unit"][table.filter(like="explained").iloc[:, 0].idxmax()]
    assert best == "1"

    left, right = run_recipe("raster_psth", file, **DELAY, **kept, units=[best]).findings[:2]
    assert left.value - right.value == pytest.approx(30, abs=3)
    title, count = spikes_drawn(drawn[-1])
    assert (title, count) == ("Unit 1", pytest.approx(30 * (left.value + right.value)))


def test_units_of_several_sessions_are_told_apart(run_recipe, tmp_path):
    session(tmp_path / "data/a.nwb")
    trials = trial_table()
    write_nwb(
        tmp_path / "data/b.nwb", trials, spike_trains(trials, 3, seed=1), units={"quality": ["good"] * 3}
    )
    write_nwb(tmp_path / "data/c3.nwb", None, None)
    result = run_recipe("firing_rate", tmp_path / "data", unit_where=["quality != fair"], **QUICK)
    assert [each.who for each in result.exclusions] == [("c3.nwb",), ("a.nwb #4",), ("a.nwb #0",)]
    rates = saved(tmp_path, "rates")
    assert list(rates.loc[rates["firing_rate"].idxmax(), ["session", "unit"]]) == ["a.nwb", "1"]


def test_traces_that_are_left_out_are_named(run_recipe, tmp_path):
    random = np.random.default_rng(0)
    traces = pd.DataFrame(random.normal(size=(600, 5)), columns=["AVAL", "AVAR", "RIML", "RIMR", "AIBL"])
    traces = traces.assign(RIMR=traces["RIMR"][:200])
    traces.insert(0, "time", np.arange(600) / 10)
    result = run_recipe("calcium_events", written(traces, tmp_path))
    assert [each.who for each in result.exclusions] == [("RIMR",)]
