from collections import Counter, defaultdict

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

from nissl.errors import InputError
from tests.library.placebo.conftest import maker, placebo

seeds = pytest.mark.parametrize("seed", range(3))


def lay_out(folder, paths):
    """Each file holds its own path, so that a placebo shows where each came from."""
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(path)
    return list(paths)


def sources(folder, paths, target, unit="", seed=0):
    copy = placebo(folder, target, unit, seed)
    assert sorted(each.relative_to(copy) for each in copy.rglob("*")) == sorted(
        each.relative_to(folder) for each in folder.rglob("*")
    )
    return {path: (copy / path).read_text() for path in paths}


def group(at):
    return "wt" if at < 5 else "ko"


@seeds
@pytest.mark.parametrize(
    ("pattern", "target"),
    [
        ("{group}/m{at:02}{part}", "folder"),
        ("{group}/m{at:02}{part}", "group"),
        ("{group}/mouse{again}{part}", "wt,ko"),
        ("{group}{again}{part}", "WT, KO"),
        ("raw/{group}/{at}/recording{part}", "folder"),
        ("2024-03-1{at}_{group}_m{at}{part}", "wt vs ko"),
        ("{group}/{word}/recording{part}", "folder"),
    ],
)
def test_animals_trade_places_whole_and_each_file_keeps_its_kind(folder, pattern, target, seed):
    words = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak", "pine", "yew"]
    owners = {
        pattern.format(group=group(at), at=at, again=at % 5 + 1, word=words[at], part=part): (at, part)
        for at in range(10)
        for part in (
            f"_cell{cell}_{kind}" for cell in (1, 2) for kind in ("spikes.dat", "times.dat", "info.json")
        )
    }
    moved = sources(folder, lay_out(folder, owners), target, seed=seed)
    assert sorted(moved.values()) == sorted(owners)
    assert all(owners[place][1] == owners[source][1] for place, source in moved.items())
    pairs = {(owners[place][0], owners[source][0]) for place, source in moved.items()}
    assert len(pairs) == 10
    assert 0 < sum(group(place) != group(source) for place, source in pairs) < 10


@seeds
@pytest.mark.parametrize(
    ("pattern", "levels", "target"),
    [
        ("sub{at:02}_{level}.dat", ("drug", "saline"), "condition"),
        ("sub{at:02}_{level}.dat", ("drug", "no_drug"), "drug,no_drug"),
        ("S{at:02}_{level}.edf", ("eyesopen", "eyesclosed"), "condition"),
        ("S{at:03}/S{at:03}{level}.edf", ("R01", "R02"), "run"),
        ("rat{at}/{level}/trace.dat", ("pre", "post"), "folder"),
        ("{level}/{at}.dat", ("pre", "post"), "pre,post"),
        ("sub-{at}/eeg/sub-{at}_task-{level}_eeg.edf", ("rest", "count"), "task"),
    ],
)
def test_conditions_trade_places_only_within_a_person(folder, pattern, levels, target, seed):
    owners = {pattern.format(at=at, level=level): at for at in range(1, 9) for level in levels}
    moved = sources(folder, lay_out(folder, owners), target, seed=seed)
    assert sorted(moved.values()) == sorted(owners)
    assert all(owners[place] == owners[source] for place, source in moved.items())
    assert 0 < sum(place != source for place, source in moved.items()) < 16
    outline = maker(folder, target).outline
    assert (outline.units, outline.rows, outline.is_within) == (8, 16, True)


@seeds
def test_with_unequal_numbers_each_animal_still_has_the_files_of_one(folder, seed):
    sizes = np.random.default_rng(seed).integers(1, 6, 10)
    owners = {f"{group(at)}/m{at}_c{cell}.dat": at for at in range(10) for cell in range(sizes[at])}
    taken = defaultdict(list)
    for place, source in sources(folder, lay_out(folder, owners), "folder", seed=seed).items():
        taken[owners[place]].append(source)
    givers = {at: {owners[source] for source in own} for at, own in taken.items()}
    assert sorted(giver for own in givers.values() for giver in own) == list(range(10))
    assert all(len(set(own)) == min(sizes[at], sizes[min(givers[at])]) for at, own in taken.items())
    assert "some repeated" in maker(folder, "folder").outline.text


@pytest.mark.parametrize("where", ["path", "table"])
def test_litters_stay_whole_unless_another_unit_is_named(folder, where):
    paths = {
        f"{'stress' if at < 12 else 'calm'}/{f'litter{at // 3}_' if where == 'path' else ''}m{at}.dat": at
        // 3
        for at in range(24)
    }
    lay_out(folder, paths)
    if where == "table":
        table = {"mouse": [f"m{at}" for at in range(24)], "litter": list(paths.values())}
        pd.DataFrame(table).to_csv(folder / "mice.csv", index=False)
    moved = sources(folder, paths, "folder")
    assert len({(paths[place], paths[source]) for place, source in moved.items()}) == 8
    assert maker(folder, "folder", "individual").outline.units == 24


def test_cells_stay_with_the_mouse_that_their_own_table_names(folder):
    for cell in range(30):
        (folder / group(cell // 3)).mkdir(exist_ok=True)
        table = pd.DataFrame({"mouse": cell // 3, "line": group(cell // 3), "mV": [1.5, 2.5]})
        table.to_csv(folder / group(cell // 3) / f"cell{cell}.csv", index=False)
    files = placebo(folder, "folder").rglob("*.csv")
    assert len({(file.parent.name, pd.read_csv(file).mouse[0]) for file in files}) == 10
    assert maker(folder, "folder").outline.hideouts == ["the column line"]


def test_notes_summaries_and_other_levels_stay(folder):
    staying = ["README.md", "wt/summary.dat", "wt/m1_notes.md", "het/m20.dat", "het/m21.dat"]
    paths = lay_out(folder, [*staying, *(f"{group(at)}/m{at}.dat" for at in range(10))])
    for seed in range(3):
        moved = sources(folder, paths, "wt,ko", seed=seed)
        assert [moved[path] for path in staying] == staying


def test_a_stated_meaning_of_a_part_names_it(folder):
    owners = {f"s{at}_{part}.edf": at for at in range(1, 13) for part in (1, 2)}
    lay_out(folder, owners)
    (folder / "nissl-study.yaml").write_text("_1: rest\n_2: sums\n")
    for target in ("rest,sums", "condition"):
        moved = sources(folder, owners, target)
        assert all(owners[place] == owners[source] for place, source in moved.items())
        assert any(place != source for place, source in moved.items())


@seeds
def test_rows_trade_places_where_each_file_is_a_whole_group(folder, seed):
    for name, first in (("wt", 0), ("ko", 5)):
        mouse = np.repeat(range(first, first + 5), 3)
        table = pd.DataFrame({"mouse": mouse, "size": mouse + np.tile([0.1, 0.2, 0.3], 5)})
        table.to_csv(folder / f"{name}.csv", index=False)
    wild, knockout = (pd.read_csv(placebo(folder, "wt,ko", seed=seed) / f"{n}.csv") for n in ("wt", "ko"))
    both = pd.concat([wild, knockout])
    assert list(both.mouse) == list(np.repeat(range(10), 3))
    assert Counter(both["size"].astype(int)) == dict.fromkeys(range(10), 3)
    assert (both["size"].astype(int).groupby(both.mouse).nunique() == 1).all()
    assert 0 < (wild["size"] >= 5).mean() < 1


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".vhdr", ".set"])
def test_a_header_reads_the_signals_that_came_with_it(folder, suffix):
    names = [f"S{at}_{state}{suffix}" for at in range(1, 6) for state in ("open", "closed")]
    for number, name in enumerate(names, 1):
        info = mne.create_info(["Cz", "Pz"], 100, "eeg")
        raw = mne.io.RawArray(np.full((2, 100 + number), number * 1e-6), info, verbose="error")
        raw.set_annotations(mne.Annotations([0.5], [0], [f"n{number}"]))
        raw.export(file := folder / name, verbose="error")
        if suffix == ".set":
            fields = {key: value for key, value in loadmat(file).items() if not key.startswith("__")}
            fields["data"].astype("<f4").T.tofile(file.with_suffix(".fdt"))
            savemat(file, fields | {"data": file.with_suffix(".fdt").name}, appendmat=False)
    copy, numbers = placebo(folder, "open,closed"), []
    for name in names:
        raw = mne.io.read_raw(copy / name, preload=True, verbose="error")
        numbers.append(number := raw.n_times - 100)
        assert np.allclose(raw.get_data() * 1e6, number)
        assert raw.annotations.description[-1].endswith(f"n{number}")
    assert numbers != sorted(numbers) == list(range(1, 11))


def test_the_same_seed_gives_the_same_placebo_and_another_does_not(folder):
    lay_out(folder, [f"{group(at)}/m{at}.dat" for at in range(10)])
    first, again, other = (maker(folder, "folder").make([seed]) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("paths", "reason"),
    [
        (["wt/m1.dat", "wt/m2.dat", "ko/m3.dat", "ko/m4.dat"], "in only 6 ways"),
        (
            [f"{group(at)}/m{at}.{ending}" for at in range(10) for ending in ("dat", "json")][:-1],
            "m9.dat comes with no file like",
        ),
    ],
)
def test_files_that_cannot_trade_places_are_refused(folder, paths, reason):
    lay_out(folder, paths)
    outline = maker(folder, "folder").outline
    assert not outline.valid and reason in outline.text


@pytest.mark.parametrize("target", ["genotype", "wt,het"])
def test_an_unknown_target_is_refused_with_what_the_paths_offer(folder, target):
    lay_out(folder, [f"{group(at)}/m{at}.dat" for at in range(10)])
    with pytest.raises(InputError, match=r"give group or folder \(ko,wt\)"):
        maker(folder, target)
