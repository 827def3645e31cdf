"""Layouts that are common on OpenNeuro and DANDI."""

import h5py
import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.archives.listing import RemoteFile
from nissl.archives.outline import Budget, _affordable
from nissl.data.plain.formats import event_files
from nissl.designs.acquired import choose
from nissl.recipes import reading
from nissl.tables.spreadsheets import read_table
from tests.library.data.acquired.test_fmri import write
from tests.recipes.conftest import drawn, run_recipe  # noqa: F401

NOISE = np.random.default_rng(0).normal(size=(4000, 3))


def runs(folder, subjects, parts=("task-a",), people=""):
    files = {f"sub-{who}/func/sub-{who}_{part}_bold.nii.gz": 2 for who in subjects for part in parts}
    return choose(write(folder, files | ({"participants.tsv": people} if people else {})), "fmri").about.frame


@pytest.mark.parametrize("parts", [("task-read", "task-talk"), ("task-a_rec-soft", "task-a_rec-sharp")])
def test_no_part_of_a_name_hides_the_participants_group(tmp_path, parts):
    people = "participant_id\tgroup\nsub-1\told\nsub-2\tyoung\nsub-3\told\n"
    about = runs(tmp_path, "123", parts, people)
    assert list(about["group"]) == ["old", "old", "young", "young", "old", "old"]


def test_labels_give_the_groups_that_no_table_does(tmp_path):
    subjects = ["con1", "con2", "tbi1", "tbi2"]
    assert list(runs(tmp_path / "a", subjects)["cohort"]) == ["con", "con", "tbi", "tbi"]
    people = "participant_id\tgroup\n" + "".join(f"sub-{each}\t{each[0]}x\n" for each in subjects)
    about = runs(tmp_path / "b", subjects, people=people)
    assert "cohort" not in about
    assert list(about["group"]) == ["cx", "cx", "tx", "tx"]
    assert "cohort" not in runs(tmp_path / "c", ["ab1", "cd1", "ef1", "gh1"])


def events(folder, last=""):
    files = {folder / f"sub-{at}_task-a_events.tsv": f"sub-{at}" for at in range(8)}
    for at, file in enumerate(files):
        rows = [f"{row}.5\t1\t{'go' if row % 2 else 'stop'}\t{at + row / 10}" for row in range(4 + at)]
        file.write_text("\r\n".join(["onset\tduration\ttrial_type\trt", *rows, "90.5\t1\tgo\tn/a", last]))
    return files


def test_events_read_together_are_those_of_each_file(tmp_path):
    files = events(tmp_path)
    together = event_files.read_together(files)
    for file, name in files.items():
        pd.testing.assert_frame_equal(together[file].frame, read_table(file).frame)
        assert together[file].name == name


def test_events_that_lose_a_row_are_read_one_by_one(tmp_path):
    assert not event_files.read_together(events(tmp_path, "onset\tduration\ttrial_type\trt"))


def nwb(folder, series):
    with h5py.File(folder / "a.nwb", "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        for path, (kind, values, *times) in series.items():
            own = file.create_group(path)
            own.attrs["neurodata_type"], own["data"] = kind, values
            own["data"].attrs["unit"] = "microvolts"
            if times:
                own["timestamps"] = times[0]
            else:
                own["starting_time"] = 0.0
                own["starting_time"].attrs["rate"] = 500.0
    return nissl.open(folder)


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("acquisition/R1_LFP_rig2", "lfp"),
        ("processing/ophys/NeuralTrace", "fluorescence"),
        ("acquisition/CellFluorescence", "fluorescence"),
        ("processing/spikes/spikes_counts", "fluorescence"),
        ("processing/ecephys/ThresholdCrossings", "fluorescence"),
    ],
)
def test_a_plain_series_is_taken_by_its_name_and_the_guess_is_told(tmp_path, path, kind):
    profile = nissl.describe(nwb(tmp_path, {path: ("TimeSeries", NOISE)}))
    assert kind in profile.kinds
    assert any("does not say what" in each for each in profile.warnings)


@pytest.mark.parametrize(
    "path",
    ["acquisition/sniff", "processing/ophys/MotionCorrection/xy", "processing/behavior/calcium_intake"],
)
def test_other_plain_series_are_no_brain_signal(tmp_path, path):
    assert not {"lfp", "fluorescence"} & nissl.describe(nwb(tmp_path, {path: ("TimeSeries", NOISE)})).kinds


def test_nothing_is_guessed_beside_a_typed_signal(tmp_path):
    series = {"processing/ophys/a": ("RoiResponseSeries", NOISE), "processing/ophys/b": ("TimeSeries", NOISE)}
    assert [each.kind for each in nwb(tmp_path, series).sessions[0].series.values()] == [
        "fluorescence",
        "other",
    ]


def test_an_interval_series_gives_an_event_at_each_start(tmp_path):
    series = {
        "processing/ophys/NeuralTrace": ("TimeSeries", NOISE),
        "processing/behavior/BehavioralEpochs/attack": ("IntervalSeries", [1, -1, 1, -1], [1.0, 2, 5, 7]),
    }
    (traces,) = nwb(tmp_path, series).acquired("timed_traces")
    assert traces.content.events[0].frame.values.tolist() == [[1, "attack"], [5, "attack"]]


@pytest.mark.slow
def test_movement_is_decoded_from_binned_spikes(tmp_path, run_recipe):  # noqa: F811
    random = np.random.default_rng(1)
    speed = np.convolve(random.normal(size=20_000), np.hanning(200), "same") / 9
    counts = random.poisson(np.exp(1 + np.outer(speed, random.normal(0, 0.4, 12))))
    series = {
        "processing/spikes/spikes_counts": ("TimeSeries", counts),
        "processing/behavior/hand_speed": ("TimeSeries", speed),
    }
    result = run_recipe("decode_behaviour", nwb(tmp_path, series), target="hand_speed")
    assert result.findings[0].value > 0.5
    assert any("binned spikes" in each for each in (*result.caveats, *result.notes))


def test_an_empty_room_is_no_subject(tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\n"
    data = write(
        tmp_path, {f"sub-{who}/meg/sub-{who}_task-a_meg.fif": pointer for who in ("01", "emptyroom")}
    )
    assert len(data.recordings) == 1


def test_an_outline_leaves_the_large_json_of_reports():
    sizes = {"trials.json": 10**6, "derivatives/a_bold.json": 900, "derivatives/qc/icons.json": 10**6}
    files = [
        RemoteFile(path=path, size=size, url=f"https://archive.test/{path}") for path, size in sizes.items()
    ]
    assert _affordable(files, Budget()) == files[:2]


def test_eeglab_events_go_by_their_names_and_still_by_their_types(tmp_path):
    rows = "1\tstimulus\ttarget\n2\tresponse\t4\n3\tstimulus\tdistractor\n4\tstimulus\tn/a\n"
    files = {
        "sub-1/eeg/sub-1_task-a_eeg.set": "version https://git-lfs.github.com/spec/v1\n",
        "sub-1/eeg/sub-1_task-a_events.tsv": f"onset\ttrial_type\tvalue\n{rows}",
    }
    (recording,) = write(tmp_path, files).recordings
    assert list(recording.events()["label"]) == ["target", "response", "distractor", "stimulus"]
    assert list(recording.events("stimulus")["onset"]) == [1, 3, 4]


@pytest.mark.slow
@pytest.mark.parametrize(
    "question",
    [
        "Which regions respond more to faces than to houses in the localizer task?",
        "Where do faces activate more than houses in the localizer?",
        "Which regions are activated in the localizer task?",
    ],
)
def test_a_task_that_is_named_is_kept_and_not_compared(tmp_path, question):
    table = "onset\tduration\ttrial_type\n0\t5\tface\n20\t5\thouse\n"
    stems = [
        f"sub-{who}/func/sub-{who}_task-{task}" for who in "123" for task in ("localizer", "probe", "rsvp")
    ]
    files = {
        f"{stem}_{end}": held for stem in stems for end, held in (("bold.nii", 2), ("events.tsv", table))
    }
    (request,) = reading.read(question, nissl.describe(write(tmp_path, files))).requests
    assert request.recipe == "fmri_activation"
    assert request.parameters.get("task") == "localizer" or request.parameters["where"] == [
        "task = localizer"
    ]
    assert not request.parameters.get("target")
    assert not any(each.startswith("recording") for each in request.parameters["where"])
