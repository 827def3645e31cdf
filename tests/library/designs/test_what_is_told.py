"""What enters a model, what is dropped from it and what it estimates are all told."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from nissl import output
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.errors import Ambiguous
from nissl.phrases import left_out, number
from nissl.study.measured import Measured
from nissl.study.stated import StatedMeaning
from nissl.tables.table import Table
from tests.library.designs.running import result


@pytest.fixture
def told(tmp_path, monkeypatch):
    """Return a function that gives a comparison's card, its answer and what it recorded."""
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))

    def run(frame, *factors, **more):
        measured = Measured(Table("t", frame))
        parameters = DesignParameters(measures=["y"], factors=list(factors), robustness="none", **more)
        card = "\n".join(analysing.preview(measured, parameters).details)
        return card, analysing.analyse(measured, parameters).text, output.read_result(tmp_path)

    return run


def typed_cells(seed=0):
    """Cells of two families, each with types of uneven frequency, and a remark that lists the best matches."""
    random = np.random.default_rng(seed)
    family, kind = random.choice(["Sst", "Vip"], 240), np.minimum(random.geometric(0.3, 240), 8)
    types = [f"{one} Gene{other}" for one, other in zip(family, kind, strict=True)]
    matches = [
        f"{each} ({random.uniform(50, 99):.1f}%)" + ", other (1%)" * random.integers(3) for each in types
    ]
    y = (family == "Vip") + kind / 4 + random.normal(size=240)
    mice = [f"m{each}" for each in random.integers(400, 440, size=240)]
    return pd.DataFrame({"mouse": mice, "class": family, "subtype": types, "matches": matches, "y": y})


def groupings(frame, kind="", **more):
    meanings = {"subtype": StatedMeaning(fields={"kind": kind})} if kind else {}
    parameters = DesignParameters(measures=["y"], factors=["class"], **more)
    design = analysing.prepare(Measured(Table("t", frame, meanings=meanings)), parameters).design
    return [each.column for each in design.groupings], design.notes


@pytest.mark.parametrize("seed", range(4))
def test_finer_classes_of_a_factor_enter_only_as_a_stated_id_and_free_text_never(seed):
    frame = typed_cells(seed)
    with pytest.raises(Ambiguous) as doubt:
        groupings(frame)
    assert list(doubt.value.options) == ["subtype.kind=category", "subtype.kind=id"]
    assert groupings(frame, "category") == (["mouse"], [])
    assert groupings(frame, "id", unit="mouse") == (["mouse", "subtype"], [])
    columns, (note,) = groupings(frame, unit="mouse")
    assert columns == ["mouse"] and "subtype is taken for finer classes" in note
    assert groupings(frame, analysis="describe")[0] == ["mouse"]


@pytest.mark.slow
def test_crossed_items_stay_beside_a_stated_unit_and_are_on_the_card_and_in_the_answer(told):
    random = np.random.default_rng(0)
    who, item = np.divmod(np.arange(144), 12)
    y = random.normal(size=12)[item] + random.normal(size=144)
    frame = pd.DataFrame(
        {"subject": who, "face": item + 300, "mood": np.where(item < 6, "sad", "glad"), "y": y}
    )
    card, text, _ = told(frame.sample(frac=0.85, random_state=0), "mood", unit="subject", pairing="paired")
    assert "12 face IDs (crossed with the subject)" in card
    assert "12 face IDs" in text and "face ID as a random effect" in text


@pytest.mark.slow
def test_the_card_and_the_result_count_the_same_rows_as_left_out(told):
    mouse = np.repeat(np.arange(20), 3)
    frame = pd.DataFrame({"mouse": mouse, "line": np.where(mouse < 13, "a", "b")})
    frame["y"] = np.random.default_rng(0).normal(size=60)
    frame.loc[[0, 3], "line"] = "b"
    frame.loc[57:, "y"] = np.nan
    card, _, recorded = told(frame, "line", unit="mouse")
    assert [each.count for each in recorded.exclusions] == [3, 4]
    assert left_out(recorded.exclusions) in card and "line a (11 mice) and line b (8)" in card
    assert {each.name: each.value for each in recorded.findings}["count row"] == 53


def test_a_column_that_nearly_determines_the_groups_cannot_be_told_from_them():
    random = np.random.default_rng(3)
    driver = np.repeat(["north", "south", "east", "west"], 20)
    is_first = np.isin(driver, ["north", "south"])
    is_first[[0, 79]] = False, True
    noise = random.normal(size=80)
    noise[[0, 79]] = 0
    y = 0.8 * is_first + (driver == "north") * 2 + noise
    frame = pd.DataFrame({"driver": driver, "class": np.where(is_first, "Sst", "Vip"), "y": y})
    (caveat,) = result(frame, "y", "class", unit="rows").caveats
    assert "driver determines class in all but 2 of 80 rows" in caveat and "p =" not in caveat


def people():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"arm": np.tile(["a", "b"], 60), "size": random.normal(1500, 150, 120)})
    frame["city"] = random.choice(["Oslo", "bern", "Rome"], 120)
    frame["size"] += 100 * (frame["arm"] == "a")
    return frame.assign(
        y=frame["size"] / 100 + (frame["city"] == "Rome") + np.repeat(random.normal(size=60), 2)
    )


@pytest.mark.slow
def test_covariates_are_in_the_table_and_an_adjusted_difference_is_called_the_models(told, tmp_path):
    frame = people()
    _, text, recorded = told(frame, "arm", covariates=["city", "size"], unit="rows")
    fit = smf.ols("y ~ arm + C(city, Treatment('bern')) + size", frame).fit()
    table = pd.read_csv(tmp_path / "differences.csv").query("kind == 'covariate'").set_index("name")
    size = table.loc["slope y: size", ["value", "low", "high"]].tolist()
    assert size == pytest.approx([fit.params["size"], *fit.conf_int().loc["size"]])
    assert table.loc["difference y: city Rome minus bern", "p"] == pytest.approx(fit.pvalues.iloc[3])
    assert table.loc["F y: city", "value"] == pytest.approx(fit.f_test(np.eye(5)[2:4]).fvalue)
    assert not any("city" in each.name for each in recorded.findings)
    plain = -frame.groupby("arm")["y"].mean().diff().iloc[1]
    assert "the model's estimates" in text and f"plain means give {number(plain)}" in text
    assert "model's" not in told(frame[["arm", "y"]], "arm")[1]


def test_a_mixed_model_and_a_logistic_regression_give_their_covariates_in_their_own_units():
    frame = people().assign(subject=np.repeat(range(60), 2))
    noise = np.random.default_rng(2).normal(0, 0.1, 120)
    paired = frame.assign(y=frame["y"] - (frame["city"] == "Rome") + noise)
    (slope,) = result(paired, "y", "arm", covariates=["size"]).covariates
    assert "mixed model" in slope.test.method and slope.value == pytest.approx(0.01, abs=3e-4)
    frame["y"] = (frame["y"] > frame["y"].median()).astype(int)
    (ratio,) = result(frame, "y", "arm", covariates=["size"], unit="rows").covariates
    fit = smf.logit("y ~ arm + size", frame).fit(disp=False)
    assert np.log([ratio.value, *ratio.interval]) == pytest.approx(
        [fit.params["size"], *fit.conf_int().loc["size"]], rel=1e-4
    )


@pytest.mark.slow
def test_a_slope_among_the_other_effects_has_its_name(told):
    mouse, day = np.divmod(np.arange(60), 5)
    y = day + np.random.default_rng(0).normal(size=60)
    frame = pd.DataFrame({"mouse": mouse, "day": day, "arm": np.where(mouse < 6, "a", "b"), "y": y})
    assert "day, slope " in told(frame, "arm", "day", trend=True)[1].partition("Other effects")[2]
