import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from statsmodels.regression.linear_model import OLS

from nissl.designs.reporting.drawing import figure_of
from nissl.figures import colour, contents
from nissl.figures.captions import legend_of
from tests.library.designs.examples import hearts
from tests.library.designs.running import results
from tests.library.figures.samples import mice


def panel(name, levels, **more):
    random = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product([range(12), levels], names=["number", name]).to_frame(index=False)
    frame = frame.assign(rat="R" + frame.number.astype(str), arm=np.where(frame.number < 6, "fed", "fasted"))
    frame = frame.assign(age=random.normal(60, 5, 12)[frame.number], zinc=random.normal(size=len(frame)))
    return figure_of(results(frame.drop(columns="number"), ["zinc"], ["arm", name], **more)).axes[0]


def test_days_are_to_scale_and_doses_that_multiply_are_said_not_to_be():
    assert panel("day", [7, 14, 15, 21, 28]).get_xlim()[1] > 28
    assert "not to scale" in panel("dose", [1, 3, 10, 30, 100]).get_xlabel()


def test_only_levels_with_an_order_are_joined():
    def is_joined(axes):
        return any(line.get_linestyle() == "-" for line in axes.lines)

    assert is_joined(panel("day", [1, 2, 3]))
    assert not is_joined(panel("organ", ["liver", "gut", "brain"]))


def test_an_adjusted_p_says_so():
    assert "adjusted for age" in panel("day", [1, 2, 3], covariates=["age"]).get_title()


def test_a_factorial_legend_has_the_marks_n_and_every_term_and_its_key_names_the_factor():
    figure = figure_of(results(mice(), ["grip"], ["genotype", "diet"]))
    legend = legend_of(figure)
    for words in (
        "Each dot is one mouse",
        "95% confidence interval",
        "n = 24 mice, 6 at",
        "genotype × diet, ",
    ):
        assert words in legend
    assert legend.count(", p ") == 3
    assert figure.legends[0].get_title().get_text() == "genotype"


def test_a_share_is_labelled_in_words():
    frame = mice().assign(seizure=np.resize([1, 0, 0, 1, 1], 24))
    assert (
        figure_of(results(frame, ["seizure"], ["genotype"])).axes[0].get_ylabel() == "seizure (share of mice)"
    )


def test_a_survival_band_is_greenwoods_on_the_log_log_scale():
    frame = mice().assign(survival_days=np.resize(np.arange(1.0, 13), 24), died=np.resize([1, 1, 1, 0], 24))
    figure = figure_of(results(frame, ["survival_days"], ["genotype"]))
    lasting, error = 11 / 12, np.sqrt(1 / (12 * 11)) / -np.log(11 / 12)
    x, y = figure.axes[0].collections[0].get_paths()[0].vertices.T
    assert y[x == 1].min() == pytest.approx(lasting ** np.exp(1.959964 * error))
    assert "Kaplan–Meier" in legend_of(figure) and "12 mice with 9 events (KO)" in legend_of(figure)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (["KO", "WT"], ["WT", "KO"]),
        (["after", "before"], ["before", "after"]),
        (["control", "high", "low"], ["control", "low", "high"]),
        (["0.5 mg", "0.25 mg", "vehicle"], ["vehicle", "0.25 mg", "0.5 mg"]),
        (["gut", "liver"], ["gut", "liver"]),
    ],
)
def test_levels_stand_in_reading_order_with_their_own_values(given, shown):
    frame = pd.DataFrame({"rat": [f"R{each}" for each in range(24)], "arm": np.resize(given, 24)})
    frame["zinc"] = 10.0 * frame.arm.map(shown.index) + np.random.default_rng(0).normal(size=24)
    axes = figure_of(results(frame, ["zinc"], ["arm"])).axes[0]
    assert [each.get_text().split("\n")[0] for each in axes.get_xticklabels()] == shown
    assert np.allclose(axes.containers[0].lines[0].get_ydata(orig=False), 10 * np.arange(len(shown)), atol=2)


def test_the_reading_order_changes_neither_the_contrast_nor_a_groups_colour():
    figure = figure_of(results(mice(), ["grip"], ["genotype"]))
    assert "KO minus WT" in legend_of(figure)
    across = contents.plots[figure.axes[0]][0].plot.across
    assert across.levels == ["WT", "KO"] and across.colours[1] == to_rgb(colour(0))


def test_a_legend_has_the_terms_of_one_model_as_the_results_print_them():
    legend = legend_of(panel("day", [1, 2, 3]).figure)
    assert legend.count("arm × day") == 1 and "arm, F(1, " in legend and "slopes" not in legend


def test_slopes_over_an_amount_whose_values_recur_get_a_line_and_a_band_for_each_group():
    frame = hearts()
    figure = figure_of(results(frame, ["heart"], ["sex", "body"], trend=True))
    bands = [each for each in figure.axes[0].collections if isinstance(each, PolyCollection)]
    assert len(bands) == len(figure.axes[0].lines) == 2 and "Bands are pointwise 95%" in legend_of(figure)
    males = frame[frame.sex == "M"]
    fit = OLS(males.heart.to_numpy(), np.c_[np.ones(30), males.body]).fit()
    top = fit.get_prediction([1, males.body.max()]).conf_int()[0, 1]
    assert max(each.get_paths()[0].vertices[:, 1].max() for each in bands) == pytest.approx(top)
