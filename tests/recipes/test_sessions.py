import runpy
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import nissl
from nissl.data.sessions import describe
from nissl.errors import InputError
from nissl.recipes.catalog import find
from nissl.recipes.reading import Unclear, read
from nissl.stats import SessionScore, across_animals
from tests.samples import delay_session, phy_folder, spike_trains, trial_table, without_spike_times, write_nwb

DELAY = {"target": "side", "event": "delay_time", "until": "go_time", "stop": 0, "permutations": 100}
QUESTION = "decode left vs right during the delay"


@pytest.fixture(scope="module")
def mice(tmp_path_factory):
    """Five mice, the first with two sessions; then a copy, and a session without trials."""
    folder = tmp_path_factory.mktemp("mice")
    for day, mouse in enumerate(["m01", "m01", "m02", "m03", "m04", "m05"]):
        trials = trial_table(40, seed=day + 20).assign(side=np.resize(["left", "right", "right", "left"], 40))
        trials = trials.assign(outcome="correct") if day == 2 else trials
        trains = spike_trains(trials, 2 + day, effect=10, seed=day)
        file = write_nwb(folder / f"sub-{mouse}_ses-{day}.nwb", trials, trains, subject=mouse)
    shutil.copy(file, folder / "sub-m05_ses-8.nwb")
    write_nwb(folder / "sub-m06_ses-9.nwb", None, trains, subject="m06")
    return nissl.open(folder)


@pytest.fixture(scope="module")
def profile(mice):
    return nissl.describe(mice)


def preview(name, source, **parameters):
    recipe = runpy.run_path(str(find(name).folder / "analysis.py"))
    return recipe["preview"](nissl.open(source), recipe["Parameters"](**DELAY, **parameters))


def bound(question, profile, reply=None):
    pins = {}
    if reply:
        with pytest.raises(Unclear) as unclear:
            read(question, profile)
        asked = unclear.value.clarification
        pins = asked.choices[asked.match(reply)].pins
    (call,), unused, _ = read(question, profile, pinned=pins)
    assert not unused
    return call


def test_all_sessions_are_averaged_within_animal_and_the_unusable_counted(run_recipe, mice, drawn):
    result = run_recipe("decode_trials", mice, session="all", where=["outcome != error"], **DELAY)
    headline, *sessions = (each for each in result.findings if each.name.startswith("balanced_accuracy"))
    scores = [each.value for each in sessions]
    assert (headline.name, headline.n, headline.p, len(scores)) == ("balanced_accuracy", 5, 1 / 32, 6)
    assert headline.value == pytest.approx(np.mean([np.mean(scores[:2]), *scores[2:]]))
    assert [(each.count, each.unit) for each in result.exclusions] == [(2, "session"), (20, "trial")]
    assert all(any(why in each for each in result.caveats) for why in ("duplicate", "no trials table"))
    assert list(drawn[0].axes[1].lines[0].get_xdata()) == [2, 3, 4, 5, 6, 7]
    assert not any("spikes" in vars(each) for each in mice.sessions)


def test_one_animal_gets_no_test(run_recipe, mice):
    result = run_recipe("decode_trials", mice, session="m01", **DELAY)
    assert (result.findings[0].n, result.findings[0].p, result.findings[0].interval) == (1, None, None)
    assert result.statement.verdict == "Too few animals to tell."


def test_a_value_that_no_session_holds_is_refused(mice):
    with pytest.raises(InputError, match=r"No session has .* no outcome “eror”"):
        preview("decode_trials", mice.path, session="m01", where=["outcome != eror"])


def test_many_sessions_of_few_animals_and_drift_do_not_inflate_the_test():
    random = np.random.default_rng(0)

    def p():
        scores = np.repeat(random.normal(0.55, 0.05, 6), 5) + random.normal(0, 0.01, 30)
        alike = {"chance": 0.5, "p": 0.5, "null_scores": np.array([0.55]), "steps": ()}
        decodings = [SimpleNamespace(balanced_accuracy=each, **alike) for each in scores]
        return across_animals(
            [SessionScore(str(at), str(at // 5), 1, each) for at, each in enumerate(decodings)]
        ).p

    assert np.mean([p() < 0.05 for _ in range(300)]) < 0.08


@pytest.mark.parametrize("recipe", ["decode_trials", "raster_psth"])
def test_an_outline_is_previewed_without_spike_times_but_not_run(run_recipe, tmp_path, recipe):
    without_spike_times(delay_session(tmp_path / "data/m1/a.nwb"))
    card = preview(recipe, tmp_path / "data")
    assert (card.files, card.parts) == (["m1/a.nwb"], ["units", "intervals"])
    assert any("counted after download" in line for line in card.details)
    with pytest.raises(InputError, match="not downloaded"):
        run_recipe(recipe, tmp_path / "data", **DELAY)


def test_all_sessions_of_an_outline_include_the_pointers(tmp_path):
    without_spike_times(delay_session(tmp_path / "a.nwb"))
    (tmp_path / "b.nwb").write_text("version https://git-lfs.github.com/spec/v1\nsize 5\n")
    card = preview("decode_trials", tmp_path, session="all")
    assert card.files == ["a.nwb", "b.nwb"]
    assert any("1 more session" in line for line in card.details)


@pytest.mark.parametrize(
    ("words", "reply", "session"),
    [
        ("in all sessions", None, "all"),
        ("across animals", None, "all"),
        ("across all mice", None, "all"),
        ("", "1", "all"),
        ("; all", None, "all"),
        ("in all sessions of m01", None, "m01"),
        ("in m01", None, "m01"),
        ("in m02", None, "sub-m02_ses-2.nwb"),
    ],
)
def test_words_choose_sessions(profile, words, reply, session):
    assert bound(f"{QUESTION} {words}", profile, reply).parameters["session"] == session


def test_all_sessions_hold_for_a_follow_up_but_a_psth_asks_which(profile):
    call = bound(f"{QUESTION} across animals", profile)
    assert read("correct trials only", profile, [call])[0][0].parameters["session"] == "all"
    with pytest.raises(Unclear, match="Which one") as unclear:
        read("now a psth", profile, [call])
    assert "All sessions" not in str(unclear.value)


def test_abridged_sessions_are_small_and_can_still_be_asked_about(mice, monkeypatch):
    monkeypatch.setattr(describe, "MAX_DETAILED", 1)
    profile = nissl.describe(mice)
    assert len(profile.sessions[5].model_dump_json()) < 400
    assert bound(f"{QUESTION} in m04", profile).parameters["session"] == "sub-m04_ses-4.nwb"


def test_a_phy_folder_is_decoded_once_its_rate_is_given(run_recipe, tmp_path):
    trials = trial_table()
    folder = phy_folder(tmp_path / "sorted", trials, spike_trains(trials, effect=10), "", {0: "noise"})
    profile = nissl.describe(nissl.open(folder))
    call = bound(QUESTION, profile, "30 kHz")
    for words in (", 30kHz", "\n30000 Hz", ", sampled at 30 kHz", "; the sampling rate is 30,000 Hz"):
        assert bound(QUESTION + words, profile) == call
    result = run_recipe("decode_trials", folder, **call.parameters)
    assert result.findings[0].value > 0.85
    assert [(each.count, each.reason) for each in result.exclusions] == [(1, "labelled noise")]
    assert run_recipe("raster_psth", folder, event="go_time", sample_rate=30_000).findings


def test_an_interval_table_is_asked_for_and_used(run_recipe, tmp_path):
    trials = trial_table()
    tables = {"flashes": trials[:20], "gratings": trials[20:]}
    file = write_nwb(tmp_path / "a.nwb", None, spike_trains(trials, effect=10), intervals=tables)
    profile = nissl.describe(nissl.open(file))
    call = bound(QUESTION, profile, "gratings")
    assert bound(f"{QUESTION} in gratings", profile) == call
    assert run_recipe("decode_trials", file, **call.parameters).findings[0].n == 40
