import h5py
import mne
import numpy as np
import pytest
from pymatreader import read_mat
from scipy.io import loadmat, savemat

from nissl.errors import InputError
from tests.library.placebo.conftest import maker, placebo

seeds = pytest.mark.parametrize("seed", range(2))
KINDS = ["npy", "npz", "mat", "struct", "v7.3"]


def put(group, name, value):
    """Store a value as MATLAB's save -v7.3 does."""
    if isinstance(value, dict):
        item, kind = group.create_group(name), "struct"
        for field, inner in value.items():
            put(item, field, inner)
    elif isinstance(value, str):
        item, kind = group.create_dataset(name, data=np.array([[*map(ord, value)]], np.uint16).T), "char"
    elif np.asarray(value).dtype.kind in "UO":
        refs = group.file.require_group("#refs#")
        cells = [[put(refs, str(len(refs)), each).ref] for each in value]
        item, kind = group.create_dataset(name, data=cells, dtype=h5py.ref_dtype), "cell"
    else:
        item, kind = group.create_dataset(name, data=np.atleast_2d(value).T.astype(float)), "double"
    item.attrs["MATLAB_class"] = np.bytes_(kind)
    return item


def save(folder, kind, arrays, name="study"):
    if kind == "npy":
        for key, values in arrays.items():
            np.save(folder / f"{name}_{key}.npy".removeprefix("study_"), values)
    elif kind == "npz":
        np.savez_compressed(folder / f"{name}.npz", **arrays)
    elif kind == "v7.3":
        with h5py.File(folder / f"{name}.mat", "w", userblock_size=512) as root:
            put(root, "data", arrays)
        with (folder / f"{name}.mat").open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    else:
        cells = {
            key: each.astype(object) if np.ndim(each) and each.dtype.kind == "U" else each
            for key, each in arrays.items()
        }
        savemat(folder / f"{name}.mat", cells if kind == "mat" else {"data": cells}, do_compression=True)


def load(folder, kind, keys, name="study"):
    if kind == "npy":
        return {key: np.load(folder / f"{name}_{key}.npy".removeprefix("study_")) for key in keys}
    if kind == "npz":
        with np.load(folder / f"{name}.npz") as stored:
            return dict(stored)
    stored = read_mat(folder / f"{name}.mat")
    return {key: np.asarray(stored.get("data", stored)[key]) for key in keys}


def changed(before, after):
    return [key for key in before if not np.array_equal(before[key], after[key])]


@seeds
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sibling", ["subjects", "groups"])
def test_labels_move_by_the_people_in_a_sibling_array(folder, kind, sibling, seed):
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(12), random.integers(4, 9, 12))
    y = random.permutation(np.arange(12) % 2)[person]
    arrays = {"X": random.random((len(y), 3)), sibling: person, "y": y, "dx": np.array(["ill", "healthy"])[y]}
    save(folder, kind, arrays)
    after = load(placebo(folder, "y", seed=seed), kind, arrays)
    assert changed(arrays, after) == ["y", "dx"]
    assert sorted(after["y"][person == each].mean() for each in range(12)) == [0] * 6 + [1] * 6
    assert np.array_equal(after["dx"] == "ill", after["y"] == 0)
    assert after["y"].dtype == load(folder, kind, arrays)["y"].dtype
    outline = maker(folder, "y").outline
    assert (outline.unit, outline.units, outline.rows) == (sibling, 12, len(y))


@seeds
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sibling", ["subjects", "groups"])
def test_a_condition_moves_within_each_person(folder, kind, sibling, seed):
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(8), 20)
    arrays = {"X": random.random((160, 3)), sibling: person, "cue": random.choice(["left", "right"], 160)}
    save(folder, kind, arrays)
    after = load(placebo(folder, "cue", seed=seed), kind, arrays)
    assert changed(arrays, after) == ["cue"]
    assert sorted(zip(person, arrays["cue"], strict=True)) == sorted(zip(person, after["cue"], strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_each_persons_file_keeps_its_own_labels(folder, kind):
    random = np.random.default_rng(0)
    people = {
        f"s{at}": {"X": random.random((20 + at, 2)), "y": random.integers(0, 3, 20 + at)} for at in range(3)
    }
    for name, arrays in people.items():
        save(folder, kind, arrays, name)
    copy = placebo(folder, "y")
    for name, arrays in people.items():
        after = load(copy, kind, arrays, name)
        assert changed(arrays, after) == ["y"] and sorted(after["y"]) == sorted(arrays["y"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_group_that_each_file_states_moves_between_files(folder, kind, is_repeated):
    groups = ["wt", "knockout"] * 4
    for at, group in enumerate(groups):
        line = np.array([group] * 5) if is_repeated else group
        save(folder, kind, {"line": line, "trace": np.arange(5.0) + at / 9}, f"m{at}")
    copy = placebo(folder, "line")
    after = [load(copy, kind, ["line", "trace"], f"m{at}") for at in range(8)]
    lines = [label for each in after for label in set(np.ravel(each["line"]))]
    assert lines != groups and sorted(lines) == sorted(groups)
    assert [each["trace"][0] for each in after] == [at / 9 for at in range(8)]


def test_a_field_of_a_struct_array_moves_and_other_variables_keep_their_bytes(folder):
    random = np.random.default_rng(0)
    trials = np.zeros((1, 30), [("side", object), ("spikes", object)])
    for trial in trials[0]:
        trial["side"], trial["spikes"] = str(random.choice(["left", "right"])), random.random(4)
    savemat(folder / "day.mat", {"session": {"trials": trials}, "lfp": (lfp := random.random((2, 50)))})
    for target in ("side", "session.trials.side"):
        file = placebo(folder, target) / "day.mat"
        before, after = (read_mat(each)["session"]["trials"] for each in (folder / "day.mat", file))
        assert changed(before, after) == ["side"] and sorted(before["side"]) == sorted(after["side"])
        assert file.read_bytes().endswith(lfp.tobytes("F"))


def test_a_slow_series_in_an_array_is_shifted(folder):
    np.save(folder / "speed.npy", speed := np.random.default_rng(0).normal(size=(300, 1)).cumsum(axis=0))
    after = np.load(placebo(folder, "speed.npy") / "speed.npy")
    assert any(np.array_equal(np.roll(speed, lag, axis=0), after) for lag in range(30, 271))


def test_one_hot_labels_and_records_keep_their_form(folder):
    y = np.random.default_rng(0).integers(0, 3, 40)
    records = np.rec.fromarrays([y, np.arange(40) / 7], names="cue,rt")
    np.savez(folder / "a.npz", y=np.eye(3, dtype="f4")[y])
    np.save(folder / "trials.npy", records)
    with np.load(placebo(folder, "y") / "a.npz") as stored:
        assert stored["y"].dtype == "f4" and sorted(stored["y"].argmax(1)) == sorted(y)
        assert (stored["y"].argmax(1) != y).any()
    after = np.load(placebo(folder, "cue") / "trials.npy")
    assert (
        sorted(after["cue"]) == sorted(y) and (after["cue"] != y).any() and (after["rt"] == records.rt).all()
    )


class Trap:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


def test_a_pickle_is_copied_unread_and_refused_as_a_target(folder):
    np.savez(folder / "a.npz", y=np.arange(40) % 2, notes=np.array([Trap()] * 40))
    np.save(folder / "more.npy", np.array([Trap()] * 40))
    with np.load(placebo(folder, "y") / "a.npz") as stored:
        assert stored.files == ["y", "notes"]
    for target in ("notes", "more"):
        with pytest.raises(InputError, match="is pickled"):
            maker(folder, target)


@pytest.mark.parametrize("kind", ["npz", "struct", "v7.3"])
def test_the_same_seed_gives_the_same_labels(folder, kind):
    save(folder, kind, {"y": np.random.default_rng(0).integers(0, 2, 40)})
    first, again, other = (load(placebo(folder, "y", seed=seed), kind, "y")["y"] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_an_epoched_set_gets_other_labels_and_keeps_its_signals(folder):
    random = np.random.default_rng(0)
    events = np.column_stack([np.arange(30) * 100 + 20, np.zeros(30, int), random.integers(1, 3, 30)])
    info, names = mne.create_info(["Cz", "Pz"], 100, "eeg"), {"go": 1, "withhold": 2}
    epochs = mne.EpochsArray(random.random((30, 2, 50)) * 1e-5, info, events, -0.1, names, verbose="error")
    epochs.export(folder / "a.set", verbose="error")
    copy = placebo(folder, "go,withhold")
    before, after = (mne.read_epochs_eeglab(each / "a.set", verbose="error") for each in (folder, copy))
    assert np.array_equal(before.get_data(), after.get_data())
    assert len(before["go"]) == len(after["go"]) and list(before["go"].selection) != list(
        after["go"].selection
    )
    types = [each["type"] for each in loadmat(copy / "a.set", simplify_cells=True)["event"]]
    assert [at for at, each in enumerate(types) if each == "go"] == list(after["go"].selection)


def test_of_an_epochs_events_only_that_at_time_zero_moves(folder):
    cues = [str(each) for each in np.random.default_rng(1).choice(["face", "house"], 20)]
    events = [(kind, at + 1) for at, cue in enumerate(cues) for kind in (cue, "press")]
    epochs = np.zeros(20, [("eventtype", object), ("eventlatency", object)])
    for epoch, cue in zip(epochs, cues, strict=True):
        epoch["eventtype"], epoch["eventlatency"] = (
            np.array([cue, "press"], object),
            np.array([0, 400], object),
        )
    fields = {"event": np.array(events, [("type", object), ("epoch", object)]), "epoch": epochs}
    savemat(folder / "a.set", {"EEG": fields}, appendmat=False)
    after = loadmat(placebo(folder, "events") / "a.set", simplify_cells=True)["EEG"]
    types = [each["type"] for each in after["event"]]
    assert types[1::2] == ["press"] * 20 and types[::2] != cues and sorted(types[::2]) == sorted(cues)
    assert [kind for each in after["epoch"] for kind in each["eventtype"]] == types


@pytest.mark.parametrize("kind", ["struct", "v7.3"])
def test_labels_in_a_cell_for_each_person_move_within_it(folder, kind):
    labels = np.fromiter((np.random.default_rng(at).integers(1, 3, 20 + at) for at in range(4)), object)
    save(folder, kind, {"labels": labels})
    after = read_mat(placebo(folder, "labels") / "study.mat")["data"]["labels"]
    for old, new in zip(labels, after, strict=True):
        assert sorted(old) == sorted(new) and list(old) != list(new)


def test_a_set_of_version_7_3_has_its_events_moved_and_names_its_new_signals(folder):
    types = np.random.default_rng(1).choice(["go", "withhold"], 30)
    for name in (f"S{at}_{state}" for at in range(1, 6) for state in ("open", "closed")):
        save(folder, "v7.3", {}, name)
        with h5py.File((folder / f"{name}.mat").rename(folder / f"{name}.set"), "r+") as root:
            del root["data"]
            put(root, "EEG", {"data": f"{name}.fdt", "setname": name, "event": {"type": types}})
        (folder / f"{name}.fdt").write_text(name)
    after = read_mat(placebo(folder, "events") / "S1_open.set")["EEG"]["event"]["type"]
    assert sorted(after) == sorted(types) and after != list(types)
    sets = {file: read_mat(file)["EEG"] for file in placebo(folder, "open,closed").glob("*.set")}
    assert any(file.stem != each["setname"] for file, each in sets.items())
    assert all(file.with_name(each["data"]).read_text() == each["setname"] for file, each in sets.items())


def test_two_files_of_arrays_have_no_placebo(folder):
    for name in ("wt", "ko"):
        np.savez(folder / f"{name}.npz", X=np.ones((20, 3)), age=np.arange(20))
    assert not maker(folder, "wt,ko").outline.valid
