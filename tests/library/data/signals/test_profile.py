import shutil

import pandas as pd
import pytest

import nissl
from nissl.data.signals.people.group_cues import giveaway_warnings
from nissl.data.signals.recordings import Header
from nissl.errors import InputError
from nissl.parameters import SubjectContrast
from nissl.tables.table import Table
from tests.samples import bids_path, resting_raw, small_cohort, write_raw


def test_faults_are_said_once_for_all_files(tmp_path):
    for number in (1, 2):
        raw = resting_raw(number)
        raw["O1", :] = 0
        write_raw(bids_path(tmp_path, number), raw.apply_function(lambda row: row * 30, "Fp1"))
    shutil.copy(bids_path(tmp_path, 1), tmp_path / "sub-03_task-rest_eeg.fif")
    flat, noisy, twins = nissl.describe(nissl.open(tmp_path)).warnings
    assert flat.startswith("Flat channels (O1): 3 recordings")
    assert noisy.startswith("Noisy channels (Fp1): 3 recordings")
    assert "sub-01 and sub-03" in twins


@pytest.mark.parametrize(("modality", "kind"), [("ieeg", "eeg"), ("meg", "mag")])
def test_other_modalities_are_not_taken_for_scalp_eeg(tmp_path, modality, kind):
    for number in range(1, 5):
        raw = resting_raw(number, seconds=2).rename_channels({"C3": "T3"})
        raw.set_channel_types(dict.fromkeys(raw.ch_names, kind), on_unit_change="ignore")
        write_raw(tmp_path / f"sub-{number}_task-rest_{modality}.fif", raw)
    (tmp_path / "participants.tsv").write_text("participant_id\tgroup\n1\ta\n2\ta\n3\tb\n4\tb\n")
    data = nissl.open(tmp_path)
    signals = nissl.describe(data).signals
    assert signals.kinds == {modality}
    assert "T3" in signals.channels
    with pytest.raises(InputError, match="needs scalp EEG"):
        nissl.select_subjects(data, SubjectContrast(target="group"))


def test_links_without_sidecars_can_be_planned_on_but_not_measured(tmp_path):
    for file in list(small_cohort(tmp_path, 4).rglob("*.fif")):
        file.unlink()
        file.symlink_to("../../.git/annex/objects/ab/cd/content.fif")
    data = nissl.open(tmp_path)
    assert nissl.describe(data).summary()[0] == "EEG of 4 subjects: 4 recordings"
    cohort = nissl.select_subjects(data, SubjectContrast(target="group", channels=["O1"]))
    assert cohort.details()
    assert cohort.files(data)[0] == "sub-01/eeg/sub-01_task-rest_eeg.fif"
    for attempt in (data.recordings[0].load, lambda: nissl.resting_spectra(cohort)):
        with pytest.raises(InputError, match=r"not downloaded.*datalad get"):
            attempt()


def test_a_study_is_described_from_its_sidecars_alone(shared_data):
    data = nissl.open(shared_data / "eeg/ds004584-metadata")
    profile = nissl.describe(data)
    signals, warnings = profile.signals, " ".join(profile.warnings)
    assert (profile.subjects, signals.not_downloaded, len(signals.channels)) == (149, 149, 60)
    assert (signals.rates, signals.seconds, len(signals.layouts)) == ([500], (120.56, 342.7), 4)
    giving = next(each for each in profile.warnings if "read off" in each)
    assert all(name in giving for name in ("TYPE", "EEG", "UPDRS is missing"))
    assert "recording length" in warnings
    assert len(nissl.select_subjects(data, SubjectContrast(target="GROUP")).files(data)) == 149


def test_a_headband_recording_is_read_from_csv(shared_data):
    profile = nissl.describe(nissl.open(shared_data / "eeg/muse-p300"))
    signals = profile.signals
    assert (profile.subjects, profile.recordings, signals.rates) == (1, 5, [256])
    assert (signals.channels, signals.events) == (["TP9", "AF7", "AF8", "TP10"], {"1": 805, "2": 161})


def test_scores_of_confounds_say_which_groups_they_are_of():
    frame = pd.DataFrame({"group": list("abc") * 12, "sex": list("FMM") * 12, "site": list("xyz") * 12})
    headers = {at: [Header(["Cz"], 100, 60)] for at in frame.index}
    giving, partly = giveaway_warnings(Table("people", frame), headers)
    assert giving == "In the whole data set (3 groups, 36 people), group can be read off site."
    assert partly.startswith("In the whole data set (3 groups, 36 people), group is partly predicted by sex")
    assert "telling those 3 groups apart, where chance is 0.33. It does not hold for" in partly
