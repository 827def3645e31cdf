from datetime import UTC, datetime

import h5py
import mne
import numpy as np
import pandas as pd
import pynwb
import pytest

from tests.library.placebo.conftest import placebo


def recording(folder, name, labels):
    folder.mkdir()
    signals = np.random.default_rng(0).normal(size=(2, 100 * (len(labels) + 1))) * 1e-5
    raw = mne.io.RawArray(signals, mne.create_info(["Cz", "Pz"], 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations(np.arange(len(labels)) + 0.5, 0.1, labels))
    if name.endswith(".fif"):
        raw.save(folder / name, verbose="error")
    else:
        raw.export(folder / name, verbose="error")


def read(file):
    return mne.io.read_raw(file, preload=True, verbose="error")


@pytest.mark.parametrize("name", ["a_raw.fif", "a.edf", "a.vhdr", "a.set"])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_event_labels_move_and_times_and_signals_stay(tmp_path, name, in_blocks):
    labels = np.resize(["go", "withhold"], 12)
    random = np.random.default_rng(1)
    labels = np.repeat(labels, random.integers(5, 10, 12)) if in_blocks else random.choice(labels, 40)
    recording(tmp_path / "data", name, list(labels))
    before = read(tmp_path / "data" / name)
    for seed in range(3):
        after = read(placebo(tmp_path / "data", "events", seed=seed) / name)
        assert np.array_equal(before.get_data(), after.get_data())
        assert np.array_equal(before.annotations.onset, after.annotations.onset)
        assert list(before.annotations.description) != list(after.annotations.description)
        assert set(before.annotations.description) == set(after.annotations.description)


@pytest.mark.parametrize(
    ("target", "staying"), [("annotations", ["BAD_blink"]), ("T1,T2", ["BAD_blink", "T0"])]
)
def test_bad_spans_and_labels_that_are_not_named_stay(tmp_path, target, staying):
    labels = np.random.default_rng(0).choice(["T0", "T1", "T2", "BAD_blink"], 60)
    recording(tmp_path / "data", "a_raw.fif", list(labels))
    after = np.array(list(read(placebo(tmp_path / "data", target) / "a_raw.fif").annotations.description))
    assert sorted(set(labels) - set(labels[labels != after])) == staying


def test_events_tsv_is_permuted_within_each_recording(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for subject in range(2):
        value = np.random.default_rng(subject).integers(1, 3, 30)
        events = {"onset": range(30), "trial_type": np.array(["", "odd", "usual"])[value], "value": value}
        pd.DataFrame(events).to_csv(folder / f"sub-{subject}_events.tsv", sep="\t", index=False)
    for file in placebo(folder, "trial_type").iterdir():
        before, after = pd.read_csv(folder / file.name, sep="\t"), pd.read_csv(file, sep="\t")
        assert before.onset.equals(after.onset) and not before.value.equals(after.value)
        assert sorted(before.value) == sorted(after.value)
        assert (after.trial_type == "odd").equals(after.value == 1)


@pytest.fixture
def sessions(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for number in range(2):
        random = np.random.default_rng(number)
        session = pynwb.NWBFile("test", str(number), datetime(2020, 1, 1, tzinfo=UTC))
        for column in ("side", "is_left", "reward"):
            session.add_trial_column(column, column)
        for at, left in enumerate(random.random(40) < 0.5):
            side = "left" if left else "right"
            session.add_trial(float(at), at + 0.5, side=side, is_left=left, reward=random.random())
        path = pynwb.H5DataIO(random.normal(size=(500, 2)).cumsum(axis=0), compression="gzip")
        session.add_acquisition(pynwb.TimeSeries(name="position", data=path, unit="m", rate=10.0))
        with pynwb.NWBHDF5IO(folder / f"{number}.nwb", "w") as file:
            file.write(session)
    return folder


def trials(path):
    with pynwb.NWBHDF5IO(path) as file:
        return file.read().trials.to_dataframe()


def test_a_trial_column_is_permuted_in_every_nwb_file(sessions):
    for file in placebo(sessions, "side").iterdir():
        before, after = trials(sessions / file.name), trials(file)
        assert [name for name in before if not before[name].equals(after[name])] == ["side", "is_left"]
        assert sorted(before.side) == sorted(after.side)
        assert (after.side == "left").equals(after.is_left)


def test_an_nwb_series_is_shifted_with_all_its_dimensions(sessions):
    for file in placebo(sessions, "position").iterdir():
        with h5py.File(sessions / file.name) as real, h5py.File(file) as moved:
            before, after = (each["acquisition/position/data"][()] for each in (real, moved))
        assert any(np.array_equal(np.roll(before, lag, axis=0), after) for lag in range(50, 451))


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # MNE's, in reading metadata.
@pytest.mark.parametrize("target", ["events", "go / withhold event labels", "word"])
def test_the_events_and_metadata_of_epochs_move_together(folder, target):
    random = np.random.default_rng(0)
    codes = random.permutation([3, 7] * 20)
    metadata = pd.DataFrame({"word": np.where(codes == 3, "süß/ja", "no"), "rt": random.random(40) * 1e-7})
    events = np.c_[np.arange(40) * 50, np.zeros(40, int), codes]
    signals, info = random.normal(size=(40, 1, 10)), mne.create_info(["Cz"], 100, "eeg")
    epochs = mne.EpochsArray(signals, info, events, 0, {"go": 3, "withhold": 7}, metadata=metadata, verbose=0)
    epochs.save(folder / "a_epo.fif", verbose="error")
    before, after = (
        mne.read_epochs(each / "a_epo.fif", verbose="error") for each in (folder, placebo(folder, target))
    )
    assert np.array_equal(before.get_data(), after.get_data())
    assert np.array_equal(before.events[:, 0], after.events[:, 0]) and before.metadata.rt.equals(
        after.metadata.rt
    )
    assert list(after.events[:, 2]) != list(codes) and len(after["go"]) == 20
    assert set(after["go"].metadata.word) == {"süß/ja"}
