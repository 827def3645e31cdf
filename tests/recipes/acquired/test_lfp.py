import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats
from scipy import signal as scipy_signal

import nissl
from nissl.benchmarks.recipes.acquired import lfp
from nissl.data.acquired.readers.lfp.stream import episodes
from nissl.errors import Ambiguous
from nissl.lfp import coherence, coupling, responses, ripples, spectra
from nissl.lfp.signals import Signal
from nissl.recipes import reading


@pytest.fixture(scope="module")
def rat(tmp_path_factory):
    return nissl.open(lfp.session(tmp_path_factory.mktemp("rat")))


def found(result):
    return {each.name: each for each in result.findings}


def asked(run_recipe, question, source):
    data = nissl.open(source)
    (request,) = reading.read(question, nissl.describe(data)).requests
    return run_recipe(request.recipe, data, **request.parameters)


def test_the_spectrum_and_the_filter_are_scipys():
    values = lfp.pink(np.random.default_rng(0), 30)
    signal = Signal(values[None].astype("float32"), np.arange(30_000) / 1000, 1000, ["a"])
    power = scipy_signal.welch(values, 1000, nperseg=2000)[1][2:201]
    assert spectra.welch(signal, np.ones(30_000, bool), 2000, 100).power[0] == pytest.approx(
        10 * np.log10(power), abs=0.01
    )
    filtered = scipy_signal.sosfiltfilt(
        scipy_signal.butter(4, (13, 30), "band", fs=1000, output="sos"), values
    )
    assert signal.analytic(0, (13, 30)).real[2000:-2000] == pytest.approx(filtered[2000:-2000], abs=0.005)


@pytest.mark.parametrize("knee", [0, 10])
def test_a_peak_does_not_bend_the_background(knee):
    hz = np.arange(1, 100, 0.25)
    plain = -10 * np.log10(knee**2 + hz**2)
    curve, exponent = spectra.background(hz, plain + 12 * np.exp(-0.5 * (hz - 8) ** 2))
    assert exponent == pytest.approx(2, abs=0.1) and abs(curve - plain).max() < 1


def test_noise_has_no_peak():
    for seed in range(5):
        result = lfp.measured(
            spectra.measure(["theta", "beta"], [], 1), [lfp.pink(np.random.default_rng(seed), 60)]
        )
        assert result.verdict == "No peak above the background."


def test_twice_the_amplitude_in_a_state_is_6_db():
    random = np.random.default_rng(0)
    edges = np.cumsum(random.uniform(3, 9, 16))
    size = 1 + np.searchsorted(edges, np.arange(100_000) / 1000) % 2
    values = 0.1 * lfp.pink(random, 100) + size * np.cos(lfp.phase(random, 100, 20))
    first = lfp.measured(
        spectra.measure(["beta"], [], 1), [values], episodes(edges[::2], edges[1::2], "on")
    ).findings[0]
    assert first.value == pytest.approx(6, abs=0.2) and first.p < 0.05


def test_sharp_waves_get_no_p_for_their_coupling():
    for seed in range(4):
        result = lfp.measured(coupling.measure([]), [lfp.sharp_waves(np.random.default_rng(seed), 30)])
        assert "sharp" in result.verdict and result.findings[0].p is None


def test_a_shared_reference_is_pointed_out():
    shared, *own = (lfp.pink(np.random.default_rng(seed), 30) for seed in range(3))
    result = lfp.measured(coherence.measure(["gamma"]), [shared + each for each in own])
    assert result.rows[""]["gamma"] == pytest.approx(0.5, abs=0.05) and "reference" in result.caveats[0]


def test_sharp_transients_are_no_ripples():
    values = lfp.pink(np.random.default_rng(0), 30) + 4 * lfp.bursts(30, np.arange(1.0, 29), 0.001)
    assert lfp.measured(ripples.measure([], [], 5), [values]).rows[""]["rate"] < 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "parameters", "expected"),
    [
        ("lfp_spectrum", {}, {"theta_peak_frequency": (8, 0.2)}),
        ("lfp_spectrum", {"markers": ["speed"]}, {"theta_amplitude_speed_correlation": (0.9, 0.1)}),
        (
            "lfp_response",
            {"markers": ["tone"], "bands": ["high gamma"]},
            {"power_change_db_high_gamma": (3, 1)},
        ),
        (
            "lfp_coupling",
            {},
            {"phase_frequency": (8, 1), "amplitude_frequency": (80, 5), "preferred_phase": (180, 15)},
        ),
        ("lfp_coherence", {}, {"peak_frequency": (8, 1), "coherence": (0.97, 0.03)}),
        ("spike_phase", {"contacts": ["CA1"]}, {"locked_share": (0.5, 0), "preferred_phase": (90, 10)}),
        ("ripples", {}, {"ripples_per_minute": (15, 1), "frequency": (180, 5)}),
    ],
)
def test_each_recipe_recovers_what_was_planted(run_recipe, rat, recipe, parameters, expected):
    result = run_recipe(recipe, rat, **parameters)
    for name, (value, within) in expected.items():
        assert found(result)[name].value == pytest.approx(value, abs=within)
    assert not result.caveats and not result.statement.verdict.startswith(("No", "Too"))


def test_a_missing_rate_is_asked_for(run_recipe, tmp_path):
    np.save(tmp_path / "lfp.npy", lfp.pink(np.random.default_rng(0), 5))
    with pytest.raises(Ambiguous, match="sampling rate"):
        run_recipe("lfp_spectrum", tmp_path / "lfp.npy")


@pytest.mark.slow
def test_groups_are_compared_over_animals_in_the_state_that_was_named(run_recipe, tmp_path):
    """Only before the light is theta twice as large in one group."""
    for at in range(6):
        random, folder = np.random.default_rng(at), tmp_path / "rats" / f"rat{at}"
        folder.mkdir(parents=True)
        size = np.where(np.arange(30_000) < 10_000, 1 + at % 2, 1)
        np.savez(
            folder / "lfp.npz", lfp=0.2 * lfp.pink(random, 30) + size * np.cos(lfp.phase(random, 30)), fs=1000
        )
        pd.DataFrame({"start": [10], "stop": [20]}).to_csv(folder / "light.csv", index=False)
    rats = {
        "rat": [f"rat{at}" for at in range(6)],
        "genotype": ["WT", "KO"] * 3,
        "age": [3.5, 9, 4, 7, 12, 5],
    }
    pd.DataFrame(rats).to_csv(tmp_path / "rats/rats.csv", index=False)
    (request,) = reading.read(
        "does ripple rate correlate with age", nissl.describe(nissl.open(tmp_path / "rats"))
    ).requests
    assert (request.parameters["predictors"], request.parameters["contacts"]) == (["age"], [])
    for when, difference in (("before", 6), ("during", 0)):
        first = asked(
            run_recipe, f"is theta power higher in KO than WT {when} the light?", tmp_path / "rats"
        ).findings[0]
        assert (first.value, first.n) == (pytest.approx(difference, abs=0.4), 6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "recipe", "parameters"),
    [
        ("ripples when the animal is still", "ripples", {"markers": ["speed"], "period": "outside"}),
        ("theta power running vs rest", "lfp_spectrum", {"markers": ["speed"], "period": "all"}),
        (
            "PAC of 5-7 Hz and 80-120 Hz on CA1",
            "lfp_coupling",
            {"bands": ["5-7", "80-120"], "contacts": ["CA1"]},
        ),
        (
            "spectrogram around the tone from -1 to 2 s",
            "lfp_response",
            {"markers": ["tone"], "start": -1, "stop": 2},
        ),
    ],
)
def test_questions_are_read(rat, question, recipe, parameters):
    (request,) = reading.read(question, nissl.describe(rat)).requests
    assert request.recipe == recipe and parameters.items() <= request.parameters.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    "question", ["theta power during REM", "does stimulation change the theta frequency?"]
)
def test_a_state_that_was_not_recorded_is_asked_about(rat, question):
    with pytest.raises(reading.Unclear, match="beside this signal"):
        reading.read(question, nissl.describe(rat))


@pytest.mark.slow
def test_theta_follows_the_pulses(run_recipe, shared_data):
    source = shared_data / "lfp/axona-theta-speed"
    result = found(
        asked(run_recipe, "What is the theta peak frequency before, during and after the pulses?", source)
    )
    peaks = [result[f"theta_peak_frequency_{each}pulses"].value for each in ("before_", "", "after_")]
    assert peaks == pytest.approx([7.8, 6.7, 8.0], abs=0.25)


@pytest.mark.slow
def test_theta_follows_speed_as_in_a_plain_script(run_recipe, shared_data, tmp_path):
    source = shared_data / "lfp/axona-theta-speed"
    question = (
        "In the first 590 s, in 1 s bins, do 6-12 Hz amplitude and frequency correlate with running speed?"
    )

    def correlations(folder):
        return [each.value for each in asked(run_recipe, question, folder).findings[:2]]

    values = np.load(source / "lfp.npz")["lfp"][: 590 * 250].astype(float)
    band = scipy_signal.sosfiltfilt(scipy_signal.butter(4, (6, 12), "band", fs=250, output="sos"), values)
    amplitude = abs(scipy_signal.hilbert(band)).reshape(590, -1).mean(axis=1)
    frequency = scipy_signal.periodogram(values.reshape(590, -1), 250, "hann", 2500)[1][:, 60:121].argmax(
        axis=1
    )
    path = pd.read_parquet(source / "position.parquet")[["x_cm", "y_cm"]].interpolate(limit_direction="both")
    path = path.to_numpy(float)[: 590 * 50]
    speed = (
        np.hypot(*np.gradient(ndimage.gaussian_filter1d(path, 5, axis=0), axis=0).T)
        .reshape(590, -1)
        .mean(axis=1)
    )
    plain = [stats.spearmanr(speed, each).statistic for each in (amplitude, frequency)]
    assert correlations(source) == pytest.approx(plain, abs=0.015)

    # The reference does not say how it got the speed. The step from the bin before, 0.5 s late, gives its values.
    places = path.reshape(590, 50, 2).mean(axis=1)
    steps = np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T)
    (folder := tmp_path / "lagged").mkdir()
    shutil.copyfile(source / "lfp.npz", folder / "lfp.npz")
    pd.DataFrame({"time_s": np.arange(590 * 50) / 50, "speed": steps.repeat(50)}).to_csv(
        folder / "speed.csv", index=False
    )
    assert correlations(folder) == pytest.approx([0.56, 0.33], abs=0.04)


@pytest.mark.slow
def test_beta_peaks_in_depth_and_falls_on_the_cortex_during_grip(run_recipe, shared_data):
    source = shared_data / "lfp/gripforce-stn-ecog"
    peak = asked(run_recipe, "Where is the spectral peak between 8 and 35 Hz on the DBS contacts?", source)
    assert peak.findings[0].value == pytest.approx(18, abs=0.5)
    question = (
        "Does beta power on the ECoG fall during grip compared with rest, with a common average reference?"
    )
    assert "from −10.5 to −4.3 dB" in asked(run_recipe, question, source).statement.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "then", "recipe"),
    [
        ("detect ripples", "what is the theta frequency?", "lfp_spectrum"),
        ("detect ripples", "use 120-200 Hz", "ripples"),
        ("theta coherence", "what about gamma power", "lfp_spectrum"),
        ("theta coherence", "and gamma?", "lfp_coherence"),
    ],
)
def test_a_follow_up_that_names_another_measure_leaves_the_recipe(rat, first, then, recipe):
    profile = nissl.describe(rat)
    (request,) = reading.read(then, profile, reading.read(first, profile).requests).requests
    assert request.recipe == recipe


def test_two_kinds_of_event_are_set_against_each_other_on_each_channel():
    """The channels respond to faces, more strongly to houses, and to both alike."""
    random, onsets = np.random.default_rng(0), 2.0 + 1.5 * np.arange(24)
    face, house = np.sort(random.permutation(onsets).reshape(2, -1))
    values = [
        lfp.pink(random, 40) + size * lfp.bursts(40, own + 0.25, 0.1) * lfp.pink(random, 40)
        for size, own in ((3, face), (6, house), (9, onsets))
    ]
    marker = pd.concat([episodes(face, face, "face"), episodes(house, house, "house")])
    result = lfp.measured(responses.measure(["high gamma"], 0, 0.5), values, marker)
    contrast = result.table.query("event == 'face minus house' and p < 0.05")
    assert list(zip(contrast["channel"], contrast["change_db"] > 0, strict=True)) == [
        ("ch0", True),
        ("ch1", False),
    ]
    assert "higher for face than for house on ch0" in result.text and result.findings[0].value > 0
