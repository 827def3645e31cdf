import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nissl.benchmarks.recipes.tables import NULLS, cells, walks
from nissl.errors import InputError


@pytest.fixture
def run(run_recipe, tmp_path):
    def on(name, frame, **parameters):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return run_recipe(name, tmp_path / "table.csv", **parameters)

    return on


def covers(finding, truth):
    return finding.interval[0] < truth < finding.interval[1]


def test_cells_of_six_mice_are_a_test_of_six(run):
    frame = cells(1, mice=6)
    result = run("compare_groups", frame, target="line", measures=["firing_hz"])
    means = frame.groupby(["line", "animal_id"]).firing_hz.mean()
    found = result.findings[0]
    assert found.n == 6
    assert covers(found, 4)
    assert found.p == pytest.approx(
        stats.ttest_ind(means["KO"], means["WT"], equal_var=False).pvalue, rel=1e-3
    )
    assert f"6 animals, {len(frame)} rows" in result.statement.text
    renamed = frame.rename(columns={"animal_id": "Rat No", "line": "Genotype", "firing_hz": "y"})
    assert run("compare_groups", renamed, measures=["y"]).findings[0] == found


def test_two_mice_a_group_get_no_p(run):
    result = run("compare_groups", cells(1, mice=4), target="line", measures=["firing_hz"])
    assert (result.findings[0].p, result.statement.verdict) == (None, "Cannot tell.")


def test_pairs_are_found_in_long_and_wide_tables(run):
    frame = cells(2)
    wide = frame.pivot_table("soma_um", "animal_id", "kind")
    expected = stats.ttest_rel(wide.basket, wide.pyramidal).pvalue
    long = run("compare_groups", frame, target="kind", measures=["soma_um"])
    assert long.findings[0].p == pytest.approx(expected)
    paired = run("compare_groups", wide, measures=["basket", "pyramidal"], pairing="paired")
    assert paired.findings[0].p == pytest.approx(expected)


def test_a_column_for_before_and_after_is_a_factor_beside_the_group(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"rat": [f"R{each}" for each in range(16)], "diet": ["fat", "lean"] * 8})
    frame["before"] = random.normal(300, 20, 16)
    frame["after"] = frame.before + random.normal(np.tile([30, 10], 8), 5)
    first = run("compare_groups", frame, measures=["after", "before"], factors=["column", "diet"]).findings[0]
    gains = (frame.after - frame.before).groupby(frame.diet).mean()
    assert (first.name, first.n, first.value) == ("interaction", 16, pytest.approx(gains.fat - gains.lean))


def test_one_yes_or_no_each_gets_fishers_test(run):
    frame = pd.DataFrame(
        {"arm": ["drug"] * 10 + ["sham"] * 10, "seized": ["yes"] * 2 + ["no"] * 9 + ["yes"] * 9}
    )
    found = run("compare_groups", frame, target="arm", measures=["seized"]).findings[0]
    assert (found.value, found.p) == pytest.approx((-0.7, stats.fisher_exact([[2, 8], [9, 1]]).pvalue))


def test_a_covariate_removes_what_it_explains(run):
    random = np.random.default_rng(0)
    age = random.normal(np.repeat([50, 60], 40), 8)
    frame = pd.DataFrame({"arm": np.repeat(["a", "b"], 40), "age": age})
    frame = frame.assign(x=age + random.normal(0, 3, 80), y=age + random.normal(0, 3, 80))
    for name, asked in [
        ("compare_groups", {"target": "arm", "measures": ["x"]}),
        ("association", {"measures": ["x", "y"]}),
    ]:
        assert run(name, frame, **asked).findings[0].p < 0.01
        assert covers(run(name, frame, covariates=["age"], **asked).findings[0], 0)


def test_unfamiliar_ids_and_bad_requests_get_their_message(run):
    frame = cells(0)
    renamed = frame.rename(columns={"animal_id": "tier"})
    assert run("compare_groups", renamed, target="line", measures=["firing_hz"]).findings[0].n == 12
    with pytest.raises(InputError, match="nothing is paired"):
        run("compare_groups", frame, target="line", pairing="paired")
    with pytest.raises(InputError, match="no column 'weight'"):
        run("association", frame, measures=["weight", "soma_um"])
    with pytest.raises(InputError, match="KO has 3 animals"):
        run("classify_rows", cells(0, mice=6), target="line")


def test_the_slope_within_mice_is_recovered(run):
    r, slope, *_ = run("association", cells(0), measures=["soma_um", "input_mohm"]).findings
    assert (r.n, r.p < 0.001, covers(slope, -8)) == (12, True, True)


def test_drifting_columns_get_a_shift_test_or_without_a_clock_no_p(run):
    untimed = run("association", walks(0).drop(columns="time"))
    assert (untimed.statement.verdict, untimed.findings[0].p) == ("Cannot tell.", None)
    result = run("association", walks(0), measures=["pupil", "speed"])
    assert "shift test" in result.statement.text
    assert result.findings[0].p > 0.05


def test_animals_listed_in_another_table_are_still_the_unit(run_recipe, tmp_path):
    frame = cells(0).rename_axis("cell_id").reset_index()
    (folder := tmp_path / "data").mkdir()
    frame[["cell_id", "animal_id"]].to_csv(folder / "origins.csv", index=False)
    frame[["cell_id", "soma_um", "firing_hz"]].to_csv(folder / "shapes.csv", index=False)
    assert run_recipe("association", folder, measures=["soma_um", "firing_hz"]).findings[0].n == 12


def test_classes_are_joined_by_id_and_giveaways_left_out(run_recipe, tmp_path):
    frame = cells(0).rename_axis("cell_id").reset_index().assign(code=lambda each: each.kind.eq("basket") * 7)
    (folder := tmp_path / "data").mkdir()
    frame[["cell_id", "animal_id", "kind"]][::-1].to_csv(folder / "labels.csv", index=False)
    frame[["cell_id", "soma_um", "firing_hz", "code"]].to_csv(folder / "shapes.csv", index=False)
    result = run_recipe("classify_rows", folder, target="kind", permutations=20)
    found = result.findings[0]
    assert (found.name, found.n, found.p < 0.05) == ("balanced_accuracy", 12, True)
    assert 0.7 < found.value < 0.9
    assert "code" in result.caveats[0]


@pytest.mark.parametrize("name", NULLS)
@pytest.mark.slow
def test_nulls_are_seldom_significant(name):
    assert sum((NULLS[name](seed) or 1) < 0.05 for seed in range(4)) <= 1


@pytest.mark.slow
def test_family_from_physiology(run_recipe, shared_data):
    folder = shared_data / "transcriptomics/scala2021-patchseq"
    found = run_recipe("classify_rows", folder, target="RNA family", table="ephys", permutations=20).findings[
        0
    ]
    assert found.value == pytest.approx(0.70, abs=0.1)
    assert found.n > 250


@pytest.mark.slow
def test_participants_and_nwb_units_are_tables(run_recipe, shared_data):
    people = run_recipe(
        "compare_groups",
        shared_data / "eeg/ds004504-metadata",
        target="Group",
        groups=["A", "C"],
        measures=["MMSE"],
    )
    assert (people.findings[0].n, round(people.findings[0].value)) == (65, -12)
    units = run_recipe(
        "compare_groups", shared_data / "spikes/dandi-000006", target="cell_type", measures=["depth"]
    )
    assert "The unit is the subject" in units.statement.text


def dieters():
    random = np.random.default_rng(3)
    frame = pd.DataFrame({"arm": ["fasted", "fed"] * 9, "mass early": random.normal(30, 4, 18)})
    return frame.assign(**{"mass late": frame["mass early"] + random.normal(np.tile([-2, 1], 9))})


def test_a_row_with_a_group_is_one_individual_though_it_has_no_id(run):
    frame = dieters()
    found = run(
        "compare_groups", frame, measures=["mass late", "mass early"], target="column", factors=["arm"]
    )
    gains = frame["mass late"] - frame["mass early"]
    assert found.findings[0].n == 18
    assert found.findings[0].p == pytest.approx(stats.ttest_ind(gains[::2], gains[1::2]).pvalue, rel=1e-3)
    assert "difference in mass" in found.statement.text
    assert not found.caveats


def test_the_columns_themselves_are_among_the_choices_of_groups(run):
    with pytest.raises(InputError, match="choices are: arm, with each other"):
        run("compare_groups", dieters(), measures=["mass late", "mass early"])
    asked = {"measures": ["mass late", "mass early"]}
    found = run("compare_groups", dieters(), target="with each other", **asked).findings
    assert found == run("compare_groups", dieters(), target="column", **asked).findings


def test_several_columns_are_the_repeats_of_a_reliability(run):
    frame = dieters().drop(columns="arm")
    found = run("compare_groups", frame, measures=list(frame), analysis="reliability").findings[0]
    assert (found.name, found.n) == ("icc", 18)


@pytest.mark.parametrize("condition", ["arm == 'fed'", 'arm = "fed"', "arm != ‘fasted’"])  # noqa: RUF001
def test_a_condition_may_quote_its_value(run, condition):
    found = run("compare_groups", dieters(), measures=["mass late"], against=0, where=[condition])
    assert found.findings[0].n == 9


def test_coded_categories_get_an_f_test_in_a_multiple_regression(run):
    from statsmodels.formula.api import ols

    random = np.random.default_rng(4)
    frame = pd.DataFrame({"origin": random.integers(1, 4, 60), "length": random.normal(size=60)})
    frame["mass"] = frame.length + 2 * (frame.origin == 2) + random.normal(size=60)
    found = run("association", frame, measures=["length", "origin"], outcome="mass", jointly=True)
    findings, full = (
        {each.name: each for each in found.findings},
        ols("mass ~ length + C(origin)", frame).fit(),
    )
    assert findings["slope length"].value == pytest.approx(full.params["length"])
    assert findings["F origin"].value == pytest.approx(
        full.compare_f_test(ols("mass ~ length", frame).fit())[0]
    )
