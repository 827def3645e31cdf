import shutil

import numpy as np
import pytest
from scipy import signal

import nissl
from nissl.benchmarks.recipes.acquired import sleep
from nissl.data.acquired.readers.sleep.night import as_bouts
from nissl.errors import Ambiguous
from nissl.recipes import reading
from nissl.sleep import architecture


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    return sleep.nights(tmp_path_factory.mktemp("nights"))


def values(result):
    return {each.name: each.value for each in result.findings}


def one_night(folder, stages, microvolts, rate=100):
    sleep.save_night(folder / "night_eeg.fif", microvolts, rate)
    (folder / "night_hypnogram.txt").write_text("\n".join(stages))
    return folder


def test_a_night_is_summarised_as_by_hand():
    stages = ["wake", "N1", "N2", "wake", "unscored", "N2", "REM", "wake"]
    stops = 60 * np.cumsum([10, 2, 30, 5, 1, 20, 8, 25.0])
    bouts = as_bouts(np.r_[0, stops[:-1]], stops, stages)
    assert architecture.of_night(bouts) == {
        "total_sleep_time": 60,
        "sleep_efficiency": 60,
        "sleep_latency": 10,
        "rem_latency": 58,
        "waso": 5,
        "awakenings": 1,
    }
    assert architecture.of_stages(bouts, ["N1", "N2"]) == pytest.approx(
        {"minutes": 52, "share": 100 * 52 / 60, "bouts": 2, "bout_length": 26}
    )


@pytest.mark.slow
def test_a_sine_has_its_power_in_its_stage_and_band_despite_an_artefact(run_recipe, tmp_path):
    stages, times = ["W"] * 10 + ["N2"] * 10, np.arange(600 * 250) / 250
    microvolts = np.random.default_rng(0).normal(0, 1, len(times)) + 20 * np.sin(2 * np.pi * 14 * times) * (
        times > 300
    )
    microvolts[100_000:100_100] += 3000
    found = values(run_recipe("sleep_spectra", one_night(tmp_path, stages, microvolts, 250)))
    assert (
        found["sigma_N2"] == pytest.approx(200, rel=0.02)
        and max(found["sigma_wake"], found["delta_N2"]) < 0.1
    )


@pytest.mark.slow
def test_planted_waves_are_counted_over_the_usable_time_at_any_rate(run_recipe, tmp_path):
    stages = ["W"] * 4 + ["N2"] * 20 + ["N3"] * 20 + ["W"] * 10
    microvolts = signal.resample_poly(sleep.sleep_eeg(np.random.default_rng(1), stages), 2, 1)
    microvolts[-300 * 200 :], stages[-10:] = 0, ["N2"] * 10
    found = values(run_recipe("sleep_waves", one_night(tmp_path, stages, microvolts, 200)))
    assert found["spindle_density_N2"] == pytest.approx(4, abs=0.6) and found["spindle_density_N3"] < 0.3
    assert found["spindle_frequency_N2"] == pytest.approx(13.5, abs=0.1)
    # Noise takes some of the eight a minute outside YASA's criteria.
    assert 6 < found["slow_wave_density_N3"] <= 8 and found["slow_wave_density_N2"] < 0.3


@pytest.mark.slow
def test_an_implausible_unit_is_asked(run_recipe, tmp_path):
    stages = ["W"] * 10 + ["N2"] * 10
    one_night(tmp_path, stages, sleep.sleep_eeg(np.random.default_rng(1), stages) * 1000)
    with pytest.raises(Ambiguous, match="implausible"):
        run_recipe("sleep_spectra", tmp_path)
    (tmp_path / "nissl-study.yaml").write_text("signal.unit: mV")
    assert 5 < values(run_recipe("sleep_spectra", tmp_path))["delta_N2"] < 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "recipe", "difference"),
    [
        ("is spindle density in N2 lower in insomnia than control", "sleep_waves", (-2.5, -1.5)),
        ("is slow wave activity lower in insomnia than control", "sleep_spectra", (-3, -1)),
        ("sleep latency, insomnia vs control", "sleep_architecture", (2.5, 4.5)),
    ],
)
def test_groups_are_compared_over_people(question, recipe, difference, nights, run_recipe):
    ((request,), *_) = reading.read(question, nissl.describe(nissl.open(nights)))
    first = run_recipe(request.recipe, nights, **request.parameters).findings[0]
    assert request.recipe == recipe and first.n == 8 and first.p < 0.05
    assert difference[0] < first.value < difference[1]


@pytest.mark.slow
def test_asking_for_automatic_stages_keeps_the_measure(nights):
    profile = nissl.describe(nissl.open(nights))
    earlier = reading.read("spindle density in insomnia vs control", profile)[0]
    ((request,), *_) = reading.read("use automatic staging", profile, earlier)
    assert (request.recipe, request.parameters["staging"]) == ("sleep_waves", "automatic")


@pytest.mark.slow
def test_pooled_stages_add_up_and_an_unscored_night_is_left_out(nights, run_recipe, tmp_path):
    folder = shutil.copytree(nights, tmp_path / "sleep")
    (folder / "p01_hypnogram.txt").unlink()
    each = values(run_recipe("sleep_architecture", folder))
    result = run_recipe("sleep_architecture", folder, target="stage", groups=["N2|N3", "REM"])
    assert result.findings[0].value == pytest.approx(
        each["minutes_N2"] + each["minutes_N3"] - each["minutes_REM"]
    )
    assert result.findings[0].n == 7 and "no hypnogram" in " ".join(result.notes)


@pytest.mark.slow
def test_the_reference_values_come_from_plain_questions(shared_data, run_recipe):
    data = nissl.open(shared_data / "eeg" / "prerau-c3")
    profile, found = nissl.describe(data), {}
    for question in (
        "How many minutes are spent in each sleep stage?",
        "Detect spindles and slow waves in N2 and N3",
    ):
        ((request,), *_) = reading.read(question, profile)
        found |= values(run_recipe(request.recipe, data, **request.parameters))
    assert [round(found[f"minutes_{each}"], 1) for each in ("wake", "N1", "N2", "N3", "REM")] == [
        1,
        3.5,
        47.5,
        18.5,
        13.3,
    ]
    assert (
        found["spindle_count_N2"],
        found["spindle_count_N3"],
        round(found["spindle_frequency_N2"], 1),
    ) == (93, 4, 13.7)
    densities = ("spindle_density_N2", "slow_wave_density_N2", "slow_wave_density_N3")
    assert [round(found[each], 2) for each in densities] == [1.96, 2.23, 8.11]


@pytest.mark.slow
def test_automatic_stages_are_called_so_wherever_they_are_used(shared_data, run_recipe):
    folder = shared_data / "eeg" / "prerau-c3"
    assert values(run_recipe("sleep_architecture", folder, staging="automatic"))["kappa"] > 0.7
    alone = run_recipe("sleep_waves", folder / "segment.edf", wave="spindles")
    assert "automatic" in alone.statement.text and "automatic" in alone.caveats[0]
    assert values(alone)["spindle_density_N2"] == pytest.approx(1.96, abs=0.3)


@pytest.mark.slow
def test_a_stage_leaves_the_measures_of_the_whole_night_as_they_are(nights, run_recipe):
    data = nissl.open(nights)
    profile = nissl.describe(data)

    def ask(question):
        ((request,), *_) = reading.read(question, profile)
        return run_recipe(request.recipe, data, **request.parameters)

    every = values(ask("sleep architecture"))
    for question, names in {
        "sleep onset latency, REM latency and % REM": ["sleep_latency", "rem_latency", "share_REM"],
        "total sleep time and percent N3": ["total_sleep_time", "share_N3"],
        "REM sleep duration": ["minutes_REM"],
        "latency of REM sleep": ["rem_latency"],
    }.items():
        assert values(ask(question)) == {name: every[name] for name in names}
    text = ask("sleep onset latency, sleep efficiency and % REM, insomnia vs control").statement.text
    assert "Of 3 outcomes" in text and text.count("The means are") == 3
    text = ask("sleep efficiency, insomnia vs control, controlling for sleep duration").statement.text
    assert "adjusted for total sleep time" in text and "outcomes" not in text


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["json", "txt"])
def test_bare_lists_under_random_names_are_one_person_each(run_recipe, tmp_path, ending):
    folder = tmp_path / "nights"
    for at, start in enumerate(["02fb", "02ac", "d4e1", "7b30", "913f", "c8a5", "5e6d", "38fa"]):
        codes = map(str, np.repeat([0, 2, 3, 0, 4], [10, 80, 40 + at, 10 + at * at, 30]))
        file = folder / ("OSA" if at < 4 else "healthy") / f"{start}{at}c-a6{at}8-e{at}b.{ending}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"[{', '.join(codes)}]" if ending == "json" else "\n".join(codes))
    stated = "stage.0: wake\nstage.2: N2\nstage.3: N3\nstage.4: REM\nepoch.length: 30"
    (folder / "nissl-study.yaml").write_text(stated)
    data = nissl.open(folder)
    ((request,), *_) = reading.read("compare N3 and WASO between OSA and healthy", nissl.describe(data))
    findings = run_recipe(request.recipe, data, **request.parameters).findings
    assert {(-2, 8), (-14, 8)} <= {(round(each.value, 6), each.n) for each in findings}


@pytest.mark.slow
def test_each_of_two_questions_in_a_follow_up_is_answered(nights):
    profile = nissl.describe(nissl.open(nights))
    earlier = reading.read("spindle density in insomnia vs control", profile).requests
    question = "is that just in the first half hour of the nap? and what about slow wave amplitude"
    one, other = (each.parameters for each in reading.read(question, profile, earlier).requests)
    assert (one["wave"], one["to_hour"], other["wave"]) == ("spindles", 0.5, "slow waves")


@pytest.mark.slow
def test_the_agreement_is_the_whole_answer_to_a_question_about_it(shared_data, run_recipe):
    data = nissl.open(shared_data / "eeg" / "prerau-c3")
    question = "how well does automatic staging agree with my manual scoring? give me kappa"
    ((request,), *_) = reading.read(question, nissl.describe(data))
    assert list(values(run_recipe(request.recipe, data, **request.parameters))) == ["agreement", "kappa"]
