import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.decomposition import PCA

import nissl
from nissl.benchmarks.recipes.acquired import photometry as planted
from nissl.errors import Ambiguous, InputError
from nissl.imaging.overviews import principal_components
from nissl.photometry.correction import corrected
from nissl.photometry.responses import Window, running_response, shift_test
from nissl.photometry.slopes import slope_test
from nissl.recipes import reading
from nissl.recipes.reading.questions import Unclear

# The mean over a second of a jump of 1 that decays in 0.6 s.
KEPT = np.exp(-np.arange(20) / 12).mean()


@pytest.fixture(scope="module")
def mice(tmp_path_factory):
    return nissl.open(planted.photometry_mice(tmp_path_factory.mktemp("mice")))


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return nissl.open(planted.cells_at_events(tmp_path_factory.mktemp("cells")))


@pytest.fixture
def ask(run_recipe):
    def answer(source, question):
        data = source if isinstance(source, nissl.Dataset) else nissl.open(source)
        (request,) = reading.read(question, nissl.describe(data)).requests
        result = run_recipe(request.recipe, data, **request.parameters)
        return result, {each.name: each.value for each in result.findings}

    return answer


@pytest.mark.parametrize("seed", range(3))
def test_bleaching_and_movement_are_removed_and_the_transients_kept(seed):
    random = np.random.default_rng(seed)
    jolts, jumps = planted.event_times(random), random.uniform(0, 299, 25)
    _, signal, control = planted.fibre(random, jolts, jolt=0.08, spontaneous=0).to_numpy().T
    truth = planted.transients(jumps, 0.1)
    signal = signal * (1 + truth)
    assert np.std(corrected(signal, control, 20).dff - 100 * truth) < 0.7
    assert np.std(corrected(signal, control, 20, "none").dff - 100 * truth) > 1.2
    assert corrected(1000 * signal, control / 7, 20).dff == approx(
        corrected(signal, control, 20).dff, abs=1e-3
    )


def test_a_control_that_dips_with_the_signal_removes_nothing():
    truth = planted.transients(planted.event_times(np.random.default_rng(0)), 0.1)
    assert not corrected(2 + 2 * truth, 1 - 0.1 * truth, 20).removed.any()


def test_an_unplugged_cord_is_told_and_spoils_no_other_stretch(run_recipe, tmp_path):
    random = np.random.default_rng(0)
    times = planted.event_times(random)[16:]
    light = planted.fibre(random, times, 0.05, jolt=0)
    light.loc[:2000, ["470 nm", "405 nm"]] *= 0.3
    light.to_csv(tmp_path / "light.csv", index=False)
    np.save(tmp_path / "tone_times.npy", times)
    result = run_recipe("event_responses", tmp_path)
    assert result.findings[0].value == approx(5 * KEPT, rel=0.15)
    assert "more than bleaching explains" in result.caveats[0]


def test_events_at_a_fixed_interval_can_be_found_whatever_their_phase():
    times = np.arange(10.0, 290, 5)
    trace = planted.transients(times + 0.4, 1) + np.random.default_rng(0).normal(0, 1, 6000)
    running = running_response(trace[:, None], np.arange(-20, 20), Window(0, 1, (-1, 0)), 20)
    assert running[200, 0] == approx(trace[200:220].mean() - trace[180:200].mean(), abs=1e-5)
    assert shift_test(running[20:-20], (times * 20).astype(int) - 20, 39)["p"][0] < 0.005


def test_groups_are_compared_over_mice(run_recipe, mice):
    first = run_recipe(
        "event_responses", mice, around="reward", target="genotype", groups=["WT", "KO"]
    ).findings[0]
    assert first.n == 6 and first.p < 0.01
    assert first.interval[0] < 3 * KEPT < first.interval[1]


def test_just_the_planted_cells_respond(run_recipe, cells):
    result = run_recipe("event_responses", cells, around="reward")
    assert (result.findings[0].value, result.findings[0].n) == (5, 20)
    assert all(f"cell_{at}" in result.statement.text for at in range(1, 6))
    assert run_recipe("event_responses", cells, around="omission").findings[0].value == 0


@pytest.mark.slow
def test_suite2p_cells_are_aligned_to_frames_and_compared_between_mice(run_recipe, tmp_path):
    random = np.random.default_rng(0)
    for at, responsive in enumerate([8, 2, 7, 1, 9, 2]):
        (plane := tmp_path / "data" / f"mouse{at}" / "suite2p" / "plane0").mkdir(parents=True)
        times = planted.event_times(random)
        np.save(plane / "F.npy", planted.cells(random, times, 10, responsive).to_numpy().T[1:])
        np.save(plane / "iscell.npy", np.ones((10, 2)))
        pd.DataFrame({"tone_frame": np.ceil(times * 20).astype(int)}).to_csv(
            plane.parents[1] / "tones.csv", index=False
        )
    listing = {"mouse": [f"mouse{at}" for at in range(6)], "genotype": ["WT", "KO"] * 3}
    pd.DataFrame(listing).to_csv(tmp_path / "data" / "mice.csv", index=False)
    asked = {"rate": 20, "target": "genotype", "groups": ["WT", "KO"], "measures": ["responsive"]}
    first = run_recipe("event_responses", tmp_path / "data", **asked).findings[0]
    assert (first.value, first.n) == (approx(63.3, abs=7), 6)


def test_events_in_a_gap_of_the_recording_are_left_out(run_recipe, tmp_path):
    random = np.random.default_rng(0)
    times = planted.event_times(random, "regular")
    light = planted.fibre(random, times, 0.05, jolt=0)
    light[~light["time_s"].between(95, 122)].to_csv(tmp_path / "light.csv", index=False)
    np.save(tmp_path / "tone_times.npy", times)
    assert run_recipe("event_responses", tmp_path).findings[0].n == len(times) - 3


def test_transients_are_counted_and_jolts_are_not(run_recipe, tmp_path):
    random = np.random.default_rng(0)
    light = planted.fibre(random, planted.event_times(random), jolt=-0.05, spontaneous=0)
    light["470 nm"] *= 1 + planted.transients(np.arange(5.0, 300, 15), 0.08)
    light.to_csv(tmp_path / "light.csv", index=False)
    rates = [
        run_recipe("photometry_dff", tmp_path / "light.csv", fit=each).findings[0].value
        for each in ("robust", "none")
    ]
    assert rates[0] == approx(4, abs=0.3) and rates[1] > 6


def test_stored_trials_refuse_a_window_that_they_do_not_cover(run_recipe, tmp_path):
    curves = np.random.default_rng(0).normal(0, 0.1, (30, 40)).cumsum(axis=1) + 2 * (np.arange(40) >= 20)
    pd.DataFrame(curves, columns=[f"dff_{(at - 20) / 10:g}" for at in range(40)]).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert run_recipe("event_responses", tmp_path).findings[0].value == approx(2, abs=0.15)
    with pytest.raises(InputError, match="does not cover"):
        run_recipe("event_responses", tmp_path, stop=5)


@pytest.mark.parametrize("shape", [(200, 12), (12, 200)])
def test_components_are_those_of_scikit_learn(shape):
    values = np.random.default_rng(0).normal(size=shape).cumsum(axis=0)
    found, theirs = principal_components(values, 3), PCA(3, svd_solver="full").fit(values)
    assert found.shares[:3] == approx(theirs.explained_variance_ratio_)
    assert abs(found.scores) == approx(abs(theirs.transform(values)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            "does the response to reward differ between WT and KO?",
            {"where": ["event = reward"], "factors": []},
        ),
        (
            "AUC 0-2 s after reward by genotype, baseline -3 to -1 s",
            {"measures": ["area"], "stop": 2, "baseline_from": -3, "baseline_to": -1},
        ),
        (
            "z-scored peth around omission with a 2 s baseline",
            {"z_scored": True, "baseline": 2, "baseline_from": None},
        ),
        (
            "is the reward minus omission difference larger in WT than KO mice?",
            {"target": "event", "factors": ["genotype"]},
        ),
        ("does the response to reward get smaller over the session?", {"over_trials": True}),
        ("mean response to reward across trials", {"over_trials": False}),
        ("dff without the control", {"fit": "none", "threshold": 3}),
    ],
)
def test_wordings(mice, question, expected):
    (request,) = reading.read(question, nissl.describe(mice)).requests
    assert {name: request.parameters[name] for name in expected} == expected


@pytest.mark.slow
def test_dopamine_is_higher_after_the_rewarded_cue(ask, shared_data):
    result, found = ask(
        shared_data / "photometry/jeong2022-dlight", "compare cs 0 vs cs 1, mean of samples 51-75"
    )
    assert (found["difference"], found["statistic t"], result.findings[0].n) == approx(
        (2.88, 4.49, 7), abs=0.005
    )
    assert "largest at sample 57" in result.statement.text


@pytest.mark.slow
def test_no_green_region_responds_to_the_digital_input(ask, shared_data):
    question = (
        "After a linear fit of the control, does any region respond in the second after a digital input?"
    )
    result, found = ask(shared_data / "photometry/ibl-neurophotometrics", question)
    assert (result.statement.verdict, result.findings[0].n) == ("No evidence of a response.", 179)
    assert [found[f"t Region{at}G"] for at in (1, 4, 6)] == approx([-2.25, 1.08, 1.18], abs=0.05)
    # Half of the edges share their time with a frame. The reference's values come out if the response starts after it.
    later = "After a linear fit of the control, does any region respond from 0.05 to 1.05 s after a digital input?"
    _, found = ask(shared_data / "photometry/ibl-neurophotometrics", later)
    assert [found[f"t Region{at}G"] for at in (1, 4, 6)] == approx([-1.8, 1.1, 1.2], abs=0.07)


@pytest.mark.slow
def test_neuropil_makes_most_of_the_correlation(ask, shared_data):
    question = "what is the mean correlation between the cells, with and without the neuropil?"
    _, found = ask(shared_data / "calcium/pynapple-plane0", question)
    assert (found["mean_r_raw"], found["mean_r_raw_less_neuropil"]) == approx((0.512, 0.176), abs=0.001)


@pytest.mark.slow
def test_the_worms_components_and_named_traces(ask, shared_data):
    worm = nissl.open(shared_data / "calcium/atanas2023-worm")
    _, found = ask(worm, "how much variance do the first three principal components explain?")
    assert [found[f"variance_of_pc{at}"] for at in (1, 2, 3)] == approx([0.228, 0.137, 0.102], abs=0.001)
    assert ask(worm, "plot AVAL, AVAR and RIBL")[1]["r of AVAL with RIBL"] == approx(-0.604, abs=0.001)


def test_a_noisy_control_still_removes_the_whole_jolt():
    random = np.random.default_rng(0)
    times = planted.event_times(random)
    _, signal, control = planted.fibre(random, times, jolt=0.06).to_numpy().T
    dff = corrected(signal, control + random.normal(0, 0.008, len(control)), 20).dff
    running = running_response(dff[:, None], np.arange(-20, 20), Window(0, 1, (-1, 0)), 20)
    # Uncorrected, the jolt is -2.3% over that second.
    assert abs(running[np.ceil(times * 20).astype(int)].mean()) < 0.3


@pytest.fixture(scope="module")
def waning(tmp_path_factory):
    """Doric's tables of six mice. The jump at a tone falls by 0.2% a trial in KO mice, and stays in the others."""
    folder, random = tmp_path_factory.mktemp("waning"), np.random.default_rng(0)
    for at in range(6):
        times = planted.event_times(random)
        light = planted.fibre(random, times, 0.08 - 0.002 * (at % 2) * np.arange(len(times)), 0, 0)
        light.columns = ["Time(s)", "AIn-1 - Dem (AOut-2)", "AIn-1 - Dem (AOut-1)"]
        (folder / f"m{at}.csv").write_text("---,Analog In.,Analog In.\n" + light.to_csv(index=False))
        pd.DataFrame({"time_s": times, "event": "tone"}).to_csv(folder / f"m{at}_events.csv", index=False)
    listing = {"mouse": [f"m{at}" for at in range(6)], "genotype": ["WT", "KO"] * 3}
    pd.DataFrame(listing).to_csv(folder / "mice.csv", index=False)
    return nissl.open(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "said", ["405 is AOut-1 and 465 is AOut-2", "AOut1 is tdTomato", "the control is AIn-1 - Dem (AOut-1)"]
)
def test_the_roles_of_channels_can_be_stated(waning, said):
    found = reading.read(f"is there a response to the tone? {said}", nissl.describe(waning))
    assert (found.requests[0].parameters["control_channel"], found.ignored) == ("AIn-1 - Dem (AOut-1)", [])


def test_a_named_control_is_not_swapped_for_the_signal(run_recipe, mice):
    with pytest.raises(Ambiguous, match="take for the control"):
        run_recipe("event_responses", mice, around="reward", signals=["405 nm"])


@pytest.mark.slow
def test_the_tables_of_recordings_are_not_listed_again(waning):
    profile = nissl.describe(waning)
    assert [each for each in profile.summary() if "csv" in each or "table" in each] == [
        "Table mice.csv: 6 rows, 2 columns; 6 subjects"
    ]
    assert not profile.warnings


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "n"),
    [
        ({"where": ["recording = m1"]}, 32),
        ({"where": ["genotype = KO"]}, 3),
        ({"target": "genotype", "groups": ["KO", "WT"]}, 6),
    ],
)
def test_a_waning_response_has_its_slope(run_recipe, waning, asked, n):
    result = run_recipe(
        "event_responses", waning, over_trials=True, control_channel="AIn-1 - Dem (AOut-1)", **asked
    )
    print(result.statement)
    first = result.findings[0]
    assert (first.value, first.n, first.unit) == (approx(-0.2 * KEPT, rel=0.15), n, "% ΔF/F a trial")
    assert first.p < 0.01


def test_responses_that_wander_have_no_slope():
    noise = np.random.default_rng(0).normal(size=(400, 150))
    wandering = pd.DataFrame(noise.T).ewm(alpha=0.4).mean().to_numpy().T[:, 50:]
    with nissl.output.muted():
        assert np.mean([slope_test(np.arange(100.0), each)[2] < 0.05 for each in wandering]) < 0.08


@pytest.mark.slow
def test_the_code_of_a_signed_cue_is_asked_for(shared_data):
    profile = nissl.describe(nissl.open(shared_data / "photometry/jeong2022-dlight"))
    for question, expected in [
        ("CS+ vs CS-", {"groups": ["0", "1"]}),
        ("response to CS-", {"where": ["cs = 1"]}),
    ]:
        with pytest.raises(Unclear) as unclear:
            reading.read(question, profile)
        (pins,) = (each.pins for each in unclear.value.clarification.choices if each.label == "cs = 0")
        (request,) = reading.read(question, profile, pinned=pins).requests
        assert {name: request.parameters[name] for name in expected} == expected


@pytest.mark.slow
def test_the_peak_of_a_dip_is_its_trough(ask, tmp_path):
    random = np.random.default_rng(0)
    for at in range(6):
        times, folder = planted.event_times(random), tmp_path / ("KO" if at % 2 else "WT") / f"mouse{at + 1}"
        folder.mkdir(parents=True)
        fibre = planted.fibre(random, times, -0.03 if at % 2 else -0.06, jolt=0, spontaneous=0)
        fibre.to_csv(folder / "fibre.csv", index=False)
        pd.DataFrame({"time_s": times, "event": "shock"}).to_csv(folder / "events.csv", index=False)
    data = nissl.open(tmp_path)
    result, _ = ask(data, "is the peak response to shock different in the KO? correct with the 405")
    assert result.findings[0].value == approx(3, abs=0.4) and "lowest value" in result.statement.text
    assert ask(data, "trough after shock, KO vs WT")[0].findings[0].value == result.findings[0].value


@pytest.mark.slow
@pytest.mark.parametrize(
    "remark",
    ["correct with the 405", "405-corrected", "with motion correction", "3 mice per group", "6 mice in all"],
)
def test_a_remark_on_the_data_or_on_the_usual_correction_picks_nothing(mice, remark):
    read = reading.read(f"response to reward, KO vs WT, {remark}", nissl.describe(mice))
    asked = read.requests[0].parameters
    assert (asked["where"], asked["factors"], asked["fit"]) == (["event = reward"], [], "robust")
    assert not read.ignored
