import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from nissl.designs.reporting.paragraphs import paragraphs_of
from nissl.designs.reporting.wording import statement_of
from nissl.errors import Ambiguous, InputError
from tests.library.designs.examples import cells, mice
from tests.library.designs.running import result, results


def contrasts(found, role="contrast"):
    return {(*each.levels, *each.at.values()): each for each in found.estimates if each.role == role}


def doses(frame):
    return [frame.speed[frame.dose == each] for each in ("High", "Low", "Vehicle")]


def test_tukey_and_dunnett_have_scipys_p_in_unequal_groups():
    frame = mice().iloc[3:]
    tukey, dunnett = (
        contrasts(result(frame, "speed", "dose", post_hoc=each)) for each in ("tukey", "dunnett")
    )
    high, low, vehicle = doses(frame)
    expected = stats.tukey_hsd(high, low, vehicle).pvalue
    assert [each.p for each in tukey.values()] == pytest.approx(
        [expected[0, 2], expected[1, 2], expected[0, 1]]
    )
    assert list(dunnett) == [("High", "Vehicle"), ("Low", "Vehicle")]
    expected = stats.dunnett(high, low, control=vehicle, rng=0).pvalue
    assert [each.p for each in dunnett.values()] == pytest.approx(expected, abs=3e-4)


def test_unequal_spreads_turn_tukey_into_games_and_howell():
    frame = mice()
    frame["speed"] += (frame.dose == "High") * np.random.default_rng(0).normal(0, 6, 48)
    found = contrasts(result(frame, "speed", "dose", post_hoc="tukey"))["Low", "Vehicle"]
    assert found.correction == "Games and Howell's method"
    assert found.p == pytest.approx(stats.tukey_hsd(*doses(frame), equal_var=False).pvalue[1, 2])


@pytest.mark.parametrize(("factor", "control"), [("dose", "Vehicle"), ("mg", "0")])
def test_in_a_factorial_each_dose_is_set_against_the_control(factor, control):
    found = result(mice(), "grip", "genotype", factor)
    line = (
        statement_of([found]).text.partition(f"Simple effects of {factor}")[2].partition("Other effects")[0]
    )
    assert line.count(f" {control} in genotype ") == 4
    # The two doses also differ from each other in KO.
    assert line.count(" minus ") == 5 and "(5 of 6: those with the control, and any other that holds)" in line


def test_tukey_in_a_factorial_runs_over_all_cells_and_reaches_the_answer_and_the_paper():
    frame = mice()
    found, cell = (
        result(frame, "speed", "genotype", "dose", post_hoc="tukey"),
        frame.groupby(["dose", "genotype"]),
    )
    expected = stats.tukey_hsd(*(own for _, own in cell.speed)).pvalue
    simple = contrasts(found, "simple effect")
    assert simple["KO", "WT", "High"].p == pytest.approx(expected[0, 1])
    assert simple["High", "Low", "KO"].p == pytest.approx(expected[0, 2])
    text, (paragraph,) = statement_of([found]).text, paragraphs_of([found], "compare")
    assert "Simple effects of dose, corrected by Tukey's method" in text and "Holm" not in text + paragraph
    for name in ("Simple effects of genotype", "Simple effects of dose", "Contrasts of dose"):
        assert f"{name}, with p corrected by Tukey's method" in paragraph


def test_contrasts_that_do_not_admit_the_named_method_say_so():
    found = result(cells(), "rate", "genotype", "week", post_hoc="tukey")
    text, (paragraph,) = statement_of([found]).text, paragraphs_of([found], "compare")
    assert "Simple effects of genotype, corrected by Holm's method in place of Tukey's method" in text
    assert "Simple effects of week, with p corrected by Tukey's method" in paragraph


def test_a_list_of_pairs_that_is_cut_says_so():
    groups = np.repeat(np.arange(6), 8)
    frame = mice().assign(arm=np.array(list("abcdef"))[groups])
    frame["speed"] = 20 * groups + np.tile(np.arange(8.0), 6)
    assert "(15 of 15 hold; the 6 strongest are shown" in statement_of([result(frame, "speed", "arm")]).text


def test_pairs_of_censored_times_are_called_hazard_ratios():
    frame = mice().rename(columns={"days": "survival_days"})
    frame["survival_days"] *= 1 + 9 * (frame.dose == "High")
    assert "Pairs, as hazard ratios, " in statement_of([result(frame, "survival_days", "dose")]).text


def test_a_level_that_two_factors_share_is_named_with_its_factor():
    frame = mice().replace({"Vehicle": "Medium"})
    frame["grip"] += 40 * ((frame.dose == "High") & (frame.stress == "Low") & (frame.genotype == "WT"))
    text = statement_of([result(frame, "grip", "dose", "stress", "genotype")]).text
    assert "Simple effects of dose" in text and "Low minus High in stress Low, genotype WT," in text


def test_a_named_control_leaves_out_the_other_pairs():
    found = contrasts(result(mice(), "speed", "dose", control="low"))
    assert list(found) == [("High", "Low"), ("Vehicle", "Low")]
    assert found["High", "Low"].p == pytest.approx(2 * found["High", "Low"].test.p)
    with pytest.raises(InputError, match="No group is called “saline”"):
        result(mice(), "speed", "dose", control="saline")


def test_dunnett_asks_for_a_control_that_is_not_evident():
    with pytest.raises(Ambiguous) as doubt:
        result(mice().replace({"Vehicle": "Medium"}), "speed", "dose", post_hoc="dunnett")
    assert (doubt.value.parameter, set(doubt.value.options)) == ("control", {"High", "Low", "Medium"})


def test_rank_tests_keep_holm_and_say_so():
    found = result(mice(), "speed", "dose", ranks=True, post_hoc="tukey")
    assert {each.correction for each in contrasts(found).values()} == {"Holm's method"}
    assert "Tukey's method does not apply" in found.caveats[0]


def test_several_outcomes_multiply_tukeys_p():
    alone = contrasts(result(mice(), "speed", "dose", post_hoc="tukey"))["High", "Low"]
    both = results(mice(), ["speed", "age"], ["dose"], post_hoc="tukey")[0]
    assert contrasts(both)["High", "Low"].p == pytest.approx(2 * alone.p)


@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_the_corrections_lie_in_their_known_order_and_change_no_estimate(seed):
    ways = ("dunnett", "tukey", "sidak", "bonferroni")
    found = [contrasts(result(mice(seed), "speed", "dose", post_hoc=way))["Low", "Vehicle"] for way in ways]
    assert len({(each.value, each.interval, each.test.p) for each in found}) == 1
    assert (np.diff([found[0].test.p, *(each.p for each in found)]) >= 0).all()
