import runpy
from pathlib import Path

import mne
import numpy as np
import pytest
from pydantic import ValidationError
from scipy import sparse, stats
from scipy.signal import lfilter

import nissl
from nissl.benchmarks.recipes.evoked import NULLS, oddball_run, oddball_study, save_run
from nissl.eeg.evoked.amplitude import against_zero
from nissl.eeg.evoked.clusters import find_clusters, neighbours
from nissl.eeg.evoked.design import select_events
from nissl.eeg.evoked.parameters import EventContrast
from nissl.eeg.evoked.samples import Sample
from nissl.errors import Ambiguous, InputError
from nissl.recipes.catalog import find

QUICK = {"permutations": 100}
RECIPES = ["erp_contrast", "time_frequency", "decode_eeg_trials"]


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return nissl.open(oddball_study(tmp_path_factory.mktemp("one")))


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    return nissl.open(oddball_study(tmp_path_factory.mktemp("group"), people=7, runs=1, trials=36))


def values(result):
    return {each.name: each.value for each in result.findings}


def lost(result):
    return {each.reason: each.count for each in result.exclusions}


def test_the_cluster_lies_on_the_planted_wave_and_the_rarer_event_comes_first(run_recipe, one):
    result = run_recipe("erp_contrast", one, **QUICK)
    assert result.findings[0].p < 0.05
    assert values(result)["peak_ms"] == pytest.approx(350, abs=40)
    assert values(result)["peak_difference"] > 4
    assert "odd minus usual" in result.statement.text
    assert "Pz" in result.statement.text


def test_a_window_and_channels_give_the_planted_amplitude_in_the_order_named(run_recipe, one):
    asked = {"events": ["USUAL", "odd"], "start": 0.33, "stop": 0.37, "channels": ["pz"]}
    (finding,) = run_recipe("erp_contrast", one, **asked, **QUICK).findings
    assert finding.interval[0] < -7.8 < finding.interval[1] < 0
    assert finding.n == 120


def test_a_component_sets_window_and_site_and_people_are_the_unit(run_recipe, group):
    result = run_recipe("erp_contrast", group, component="P300")
    assert "from 250 to 500 ms at Pz" in result.statement.text
    assert result.statement.verdict == "The conditions differ."
    assert result.findings[0].n == 7
    assert result.findings[0].p < 0.05


def test_a_few_people_are_analysed_alone(run_recipe, group):
    result = run_recipe("erp_contrast", group, where=["subject = 01|02|03"], **QUICK)
    assert [each.n for each in result.findings] == [3, 36, 36, 36]
    assert "each was analysed alone" in result.statement.text
    assert list(lost(result).values()) == [4]


@pytest.mark.parametrize("asked", [{}, {"events": ["odd"], "method": "multitaper"}])
def test_the_planted_suppression_is_found_between_events_and_against_baseline(run_recipe, one, asked):
    result = run_recipe("time_frequency", one, bands=["6-16"], **asked, **QUICK)
    assert result.findings[0].p < 0.05
    assert values(result)["peak_hz"] == pytest.approx(10, abs=2)
    assert values(result)["peak_difference"] < -4
    assert "mainly at C3" in result.statement.text


@pytest.mark.parametrize("asked", [{}, {"signal": "power", "start": 0.2, "stop": 1}])
def test_both_decoders_find_what_was_planted(run_recipe, one, asked):
    result = run_recipe("decode_eeg_trials", one, **asked, **QUICK)
    assert result.findings[0].value > 0.7
    assert result.findings[0].p < 0.05
    assert "Whole runs" in result.statement.text


@pytest.mark.slow
@pytest.mark.parametrize("name", RECIPES)
def test_with_enough_people_the_unit_is_the_person(run_recipe, group, name):
    headline = run_recipe(name, group, start=0.2, stop=1, **QUICK).findings[0]
    assert headline.n == 7
    assert headline.p < 0.05


@pytest.mark.parametrize("name", RECIPES)
def test_two_long_blocks_get_no_p(run_recipe, tmp_path, name):
    raw = oddball_run(1, trials=30)
    raw.set_annotations(mne.Annotations(raw.annotations.onset, 0, ["early"] * 15 + ["late"] * 15))
    result = run_recipe(name, save_run(raw, tmp_path / "data"), **QUICK)
    assert result.findings[0].p is None
    assert result.statement.verdict == "Cannot tell."


def test_renamed_events_give_the_same_result(run_recipe, tmp_path):
    first, second = (
        run_recipe("erp_contrast", save_run(oddball_run(1, names=names), tmp_path / names[0]), **QUICK)
        for names in (("odd", "usual"), ("9", "11"))
    )
    assert first.findings == second.findings


def test_gaps_artefacts_double_marks_copies_and_bad_channels_are_counted(run_recipe, tmp_path):
    raw = oddball_run(1)
    onsets = raw.annotations.onset.copy()
    raw[1, round(100 * onsets[5]) + 20 : round(100 * onsets[5]) + 30] = 1e-3
    raw[5, :] = 0
    raw.annotations.append(
        [onsets[9] + 0.1, onsets[20]], [0.2, 0], ["BAD_move", raw.annotations.description[20]]
    )
    save_run(raw, tmp_path / "data")
    result = run_recipe("erp_contrast", save_run(raw, tmp_path / "data", run=2), **QUICK)
    assert lost(result) == {
        "artefact": 1,
        "across a gap or outside the recording": 1,
        "at the same moment as another event": 1,
        "a copy of another recording": 1,
    }
    assert result.findings[0].n == 58
    assert any("sub-01 (Oz flat)" in note for note in result.notes)


@pytest.mark.parametrize(("kinds", "unit"), [(["mag"] * 3 + ["grad"] * 3, "fT"), (["seeg"] * 6, "µV")])
def test_meg_and_intracranial_recordings_keep_their_units(run_recipe, tmp_path, kinds, unit):
    source = oddball_run(1, trials=150)
    info = mne.create_info([f"K{at}" for at in range(6)], 100, kinds)
    raw = mne.io.RawArray(source.get_data() * (1e-9 if unit == "fT" else 1), info, verbose="error")
    raw.set_annotations(source.annotations).save(tmp_path / "tones_raw.fif", verbose="error")
    result = run_recipe("erp_contrast", tmp_path / "tones_raw.fif", **QUICK)
    assert 4 < values(result)["peak_difference"] < 12
    assert f" {unit} " in result.statement.text


def test_three_kinds_of_event_are_asked_about_and_can_be_pooled_or_all_decoded(run_recipe, tmp_path):
    raw = oddball_run(1)
    raw.set_annotations(
        mne.Annotations(raw.annotations.onset, 0, np.random.default_rng(0).choice(list("abc"), 60))
    )
    data = nissl.open(save_run(raw, tmp_path / "data"))
    with pytest.raises(Ambiguous) as asked:
        select_events(data, EventContrast())
    assert len(asked.value.options) == 3
    answer = asked.value.options[0]
    assert select_events(data, EventContrast(events=[answer])).contrast == answer
    assert select_events(data, EventContrast(events=["a|b", "c"])).names == ["a + b", "c"]
    headline = run_recipe("decode_eeg_trials", data, events=list("abc"), **QUICK).findings[0]
    assert headline.chance == pytest.approx(1 / 3)


def test_tasks_are_never_pooled_unasked_and_runs_can_be_named(tmp_path):
    for run, task in enumerate(["tones", "tones", "faces"], 1):
        save_run(oddball_run(run, trials=18), tmp_path, run=run, task=task)
    data = nissl.open(tmp_path)
    with pytest.raises(Ambiguous, match="task"):
        select_events(data, EventContrast())
    assert len(select_events(data, EventContrast(task="tones")).runs) == 2
    assert len(select_events(data, EventContrast(runs=["2"])).runs) == 1


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"events": ["odd", "loud"]}, "no event 'loud'. The events are odd and usual"),
        ({"events": ["odd", "odd|usual"]}, "overlap"),
        ({"channels": ["T7"]}, "Not every recording has T7"),
        ({"runs": ["7"]}, "no run 7"),
        ({"bands": ["60-90"]}, "resolve nothing above 40 Hz"),
    ],
)
def test_bad_requests_name_their_cause(run_recipe, one, asked, message):
    with pytest.raises(InputError, match=message):
        run_recipe("time_frequency", one, **asked)


def test_the_card_needs_no_signals(tmp_path):
    stem = tmp_path / "sub-01/eeg/sub-01_task-tones"
    stem.parent.mkdir(parents=True)
    Path(f"{stem}_eeg.edf").symlink_to("../../.git/annex/objects/absent.edf")
    Path(f"{stem}_channels.tsv").write_text("name\ttype\nCz\tEEG\nPz\tEEG\n")
    rows = [f"{at}\t0\t{'usual' if at % 4 else 'odd'}" for at in range(24)]
    Path(f"{stem}_events.tsv").write_text("\n".join(["onset\tduration\ttrial_type", *rows]))
    data = nissl.open(tmp_path)
    for name in RECIPES:
        recipe = runpy.run_path(str(find(name).folder / "analysis.py"))
        card = recipe["preview"](data, recipe["Parameters"]())
        assert card.details[0] == "odd (6 trials) vs usual (18 trials)"
        assert card.files == ["sub-01/eeg/sub-01_task-tones_eeg.edf"]


def test_a_window_must_run_forwards():
    with pytest.raises(ValidationError, match="stop must come after start"):
        EventContrast(start=0.3)


def test_clusters_agree_with_mne():
    names = ["F3", "Fz", "F4", "C3", "Cz", "C4", "O1"]
    units, pairs = np.random.default_rng(0).normal(0.45, 1, (10, 7, 30)), neighbours(names, True)

    adjacency = sparse.coo_matrix((np.ones(len(pairs)), pairs.T), shape=(7, 7))
    t, members, p, _ = mne.stats.spatio_temporal_cluster_1samp_test(
        units.swapaxes(1, 2), stats.t.ppf(0.975, 9), adjacency=adjacency + adjacency.T, verbose="error"
    )
    largest = find_clusters(Sample("", units, np.zeros(10, int), np.arange(30.0), names, "µV"), pairs)[0]
    assert len(pairs)
    assert largest.mass == pytest.approx(max(t[each].sum() for each in members))
    assert largest.p == pytest.approx(p.min(), abs=0.01)


@pytest.mark.parametrize("name", NULLS)
def test_nulls_seldom_pass(name):
    found = [p for seed in range(8) if (p := NULLS[name](seed)) is not None]
    assert len(found) >= 4
    assert sum(p < 0.05 for p in found) <= 2


@pytest.mark.slow
def test_the_muse_references_are_reproduced(run_recipe, shared_data):
    data = nissl.open(shared_data / "eeg/muse-p300")
    erp = values(run_recipe("erp_contrast", data, **QUICK))
    assert erp["peak_difference"] == pytest.approx(-4.03, abs=0.6)
    assert erp["peak_ms"] == pytest.approx(324, abs=15)
    assert values(run_recipe("decode_eeg_trials", data, **QUICK))["auroc"] == pytest.approx(0.779, abs=0.04)


@pytest.mark.slow
def test_fists_are_told_from_feet_and_pooled_runs_are_flagged(run_recipe, shared_data):
    result = run_recipe("decode_eeg_trials", shared_data / "eeg/eegmmidb", events=["T1", "T2"], **QUICK)
    assert result.findings[0].value == pytest.approx(0.933, abs=0.07)
    assert "means the same in each" in result.caveats[0]


def test_one_event_is_tested_against_its_baseline(run_recipe, one):
    asked = {"start": 0.33, "stop": 0.37, "channels": ["Pz"], **QUICK}
    odd, usual = (run_recipe("erp_contrast", one, events=[each], **asked) for each in ("odd", "usual"))
    both = run_recipe("erp_contrast", one, events=["odd", "usual"], **asked)
    assert odd.statement.verdict == "The response differs from its baseline."
    assert "odd minus its baseline" in odd.statement.text
    gap = values(odd)["amplitude"] - values(usual)["amplitude"]
    assert gap == pytest.approx(values(both)["amplitude_difference"], abs=0.3)


def test_one_event_has_clusters_and_people_as_two_have(run_recipe, one, group):
    assert run_recipe("erp_contrast", one, events=["odd"], **QUICK).findings[0].p < 0.05
    first = run_recipe("erp_contrast", group, events=["odd"], component="P300").findings[0]
    assert first.n == 7
    assert first.p < 0.05


def test_the_test_against_zero_keeps_its_level_where_neighbouring_trials_are_alike():
    noise = lfilter([1], [1, -0.4], np.random.default_rng(0).normal(size=(2000, 96)))
    assert np.mean([against_zero(each).p < 0.05 for each in noise]) < 0.075
