import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.data.columns import describe_column
from nissl.parameters import with_answer
from nissl.tables.table import Table

TIMES = np.arange(250) * 4 - 100


@pytest.fixture
def ask(run_recipe, tmp_path):
    def run(frame, recipe="compare_groups", **parameters):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return run_recipe(recipe, tmp_path / "table.csv", **parameters)

    return run


@pytest.fixture
def curves():
    return np.sin(TIMES / 90) + np.random.default_rng(0).normal(size=(8, len(TIMES)))


@pytest.fixture
def cells():
    chips, noise = np.repeat(np.arange(1, 13), 3), np.random.default_rng(0).normal(size=(2, 36))
    about = {
        "chip": chips,
        "diet": np.where(chips % 2, "fat", "lean"),
        "sex": np.where(chips > 4, "female", "male"),
    }
    return pd.DataFrame({**about, "size": noise[0] + chips, "width": noise[1]})


def long(curves, name):
    return pd.DataFrame(
        {name: np.repeat(range(8), len(TIMES)), "time": np.tile(TIMES, 8), "glow": curves.ravel()}
    )


@pytest.mark.parametrize("layout", ["rats", "trials", "column per time", "bare times", "column per rat"])
def test_any_layout_gives_one_time_course_with_its_sem_and_no_test(ask, drawn, curves, layout):
    named = {"measures": ["glow"], "factors": ["time"]} if layout in ("rats", "trials") else {}
    frame = {
        "rats": lambda: long(curves, "rat"),
        "trials": lambda: long(curves, "trial"),
        "column per time": lambda: pd.DataFrame(curves, columns=[f"{each}ms" for each in TIMES]),
        "bare times": lambda: pd.DataFrame(curves, columns=TIMES).assign(rat=list("abcdefgh")),
        "column per rat": lambda: pd.DataFrame(
            {"time": TIMES, **{f"rat{at}": own for at, own in enumerate(curves)}}
        ),
    }[layout]()
    result = ask(frame, analysis="describe", error_bars="sem", **named)
    assert (result.findings[0].value, result.findings[0].n) == (pytest.approx(curves[:, 0].mean()), 8)
    assert all(each.p is None for each in result.findings)
    (axes,) = drawn[0].axes
    assert axes.lines[-1].get_xydata() == pytest.approx(np.c_[TIMES, curves.mean(axis=0)])
    top = curves.mean(axis=0) + curves.std(axis=0, ddof=1) / np.sqrt(8)
    assert axes.collections[-1].get_paths()[0].vertices[:, 1].max() == pytest.approx(top.max())


def test_each_group_has_its_own_course(ask, drawn, curves):
    frame = pd.DataFrame(curves[:, :20], columns=[f"day-{at}" for at in range(1, 21)])
    ask(
        frame.assign(rat=list("abcdefgh"), diet=["fat"] * 4 + ["lean"] * 4),
        analysis="describe",
        target="diet",
    )
    lean = next(each for each in drawn[0].axes[0].lines if each.get_label() == "lean")
    assert lean.get_xydata() == pytest.approx(np.c_[1:21, curves[4:, :20].mean(axis=0)])


def test_a_smooth_signal_is_a_time_course_whatever_its_columns_are_called(ask, drawn, curves):
    walks = pd.DataFrame(curves.cumsum(axis=1)).add_prefix("glow.")
    ask(walks, analysis="describe")
    assert drawn[0].axes[0].lines[-1].get_ydata() == pytest.approx(walks.mean().to_numpy())


def test_numbered_measures_are_no_time_course(ask, curves):
    result = ask(pd.DataFrame(curves[:, :12], columns=[f"gene{at}" for at in range(12)]), analysis="describe")
    assert [each.value for each in result.findings[:6]] == pytest.approx(curves[:, :6].mean(axis=0))
    assert "also has gene4, gene5" in result.statement.text


@pytest.mark.parametrize("role", ["factors", "covariates"])
def test_a_column_that_a_filter_fixes_plays_no_part(ask, cells, role):
    asked = {"measures": ["size"], "target": "diet", "where": ["sex != male"]}
    result = ask(cells, **asked, **{role: ["sex"]})
    assert result.findings[0] == ask(cells, **asked).findings[0]
    assert result.exclusions[0].reason == "keeping all but male"
    assert "adjusted" not in result.statement.text


@pytest.mark.parametrize(
    ("column", "prefix", "condition"),
    [
        ("chip", "", "subject != 3"),
        ("animal_id", "M0", "mouse != m3"),
        ("code", "person", "subject != person3"),
    ],
)
def test_an_individual_is_left_out_whatever_its_column_is_called(ask, cells, column, prefix, condition):
    frame = cells.assign(chip=prefix + cells["chip"].astype(str)).rename(columns={"chip": column})
    found = ask(frame, measures=["size"], target="diet", where=[condition]).findings[0]
    means = cells[cells["chip"] != 3].groupby("diet")["size"].mean()
    assert (found.value, found.n) == (pytest.approx(means["fat"] - means["lean"]), 11)


def test_a_value_that_the_data_lacks_is_asked_for_and_other_conditions_stay(ask, cells):
    asked = {"measures": ["size"], "analysis": "describe", "where": ["sex = female", "diet = chow"]}
    with pytest.raises(nissl.Ambiguous) as doubt:
        ask(cells, **asked)
    assert doubt.value.options == ["fat", "lean"]
    assert ask(cells, **with_answer(asked, doubt.value.parameter, "lean")).findings[0].n == 4


def test_people_are_not_offered_as_choices(ask, cells):
    frame = cells.assign(chip="P" + cells["chip"].astype(str)).rename(columns={"chip": "patient_id"})
    with pytest.raises(nissl.InputError) as refusal:
        ask(frame, measures=["size"], target="diet", where=["patient_id != P77"])
    assert "P1" not in str(refusal.value)


def test_cells_that_are_filled_in_are_not_left_out(ask, cells):
    cells.loc[4, "width"] = np.nan
    result = ask(cells, "classify_rows", target="diet", features=["size", "width"], permutations=20)
    assert not result.exclusions
    assert any("1 missing value" in note for note in result.notes)


@pytest.mark.parametrize(
    ("name", "count", "listed"), [("area", 55, 55), ("area", 70, 0), ("participant_id", 55, 0)]
)
def test_many_levels_are_listed_unless_they_are_people(name, count, listed):
    table = Table("cells", pd.DataFrame({name: [f"V{at}" for at in range(count)] * 3}))
    assert len(describe_column(table, name).levels) == listed


def test_the_numbers_of_rows_and_trials_are_no_measures(ask, cells):
    frame = cells.assign(trial=np.tile([1, 2, 3], 12)).rename_axis("").reset_index()
    assert "Of 2 outcomes" in ask(frame, target="diet").statement.text
