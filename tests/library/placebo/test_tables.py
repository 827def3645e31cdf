import numpy as np
import pandas as pd
import pytest

from nissl.errors import InputError
from tests.library.placebo.conftest import maker, placebo

seeds = pytest.mark.parametrize("seed", range(4))


def before_and_after(folder, table, target, seed=0, unit=""):
    pd.DataFrame(table).to_csv(folder / "table.csv", index=False)
    return (pd.read_csv(each / "table.csv") for each in (folder, placebo(folder, target, unit, seed)))


def changed(before, after):
    return [name for name in before if not before[name].equals(after[name])]


def people(seed=0, n=30):
    random = np.random.default_rng(seed)
    group = random.permutation(np.resize(["AD", "FTD", "control"], n))
    ill = group != "control"
    return pd.DataFrame(
        {
            "participant_id": [f"sub-{at:02}" for at in range(n)],
            "group": group,
            "patient": ill.astype(int),
            "severity": np.where(ill, random.integers(1, 50, n), np.nan),
            "code": [f"{each}{at}" for at, each in enumerate(group)],
            "mmse": np.where(ill, random.integers(5, 20, n), 30),
            "sex": random.choice(["F", "M"], n),
        }
    )


@seeds
def test_a_group_moves_with_what_gives_it_away_and_the_rest_stays(folder, seed):
    before, after = before_and_after(folder, people(seed), "Group", seed)
    moved = ["group", "patient", "severity", "code"]
    assert changed(before, after) == moved
    assert (
        before[moved]
        .sort_values("code", ignore_index=True)
        .equals(after[moved].sort_values("code", ignore_index=True))
    )


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_other_formats_keep_their_types(folder, suffix):
    table, name = people().astype({"group": "category"}), f"people.{suffix}"
    kind = {"xlsx": "excel"}.get(suffix, suffix)
    getattr(table, f"to_{kind}")(folder / name, index=False)
    before, after = (getattr(pd, f"read_{kind}")(each / name) for each in (folder, placebo(folder, "group")))
    assert changed(before, after) == ["group", "patient", "severity", "code"]
    assert before.dtypes.equals(after.dtypes)


def test_a_text_table_keeps_its_form(folder):
    rows = [f"{at};{'AB'[at % 2]};1,{at}0;Zürich\r\n" for at in range(12)]
    text = "".join(["My study\r\n", "subject;group;size;site\r\n", *rows, "12;n/a;2,0;Bern\r\n"])
    (folder / "table.csv").write_bytes(text.encode("cp1252"))
    after = (placebo(folder, "group") / "table.csv").read_bytes().decode("cp1252")
    assert after != text
    assert after.replace(";A;", ";B;") == text.replace(";A;", ";B;")


@seeds
def test_twins_in_another_table_follow_their_person(folder, seed):
    table = people(seed)
    table.to_csv(folder / "participants.tsv", sep="\t", index=False)
    visits = pd.DataFrame({"subject": range(25), "dx": table.group[:25].str.lower()})
    visits.loc[visits.index.repeat(3)].assign(score=range(75)).to_parquet(
        folder / "visits.parquet", index=False
    )
    copy = placebo(folder, "group", seed=seed)
    groups, visits = (
        pd.read_csv(copy / "participants.tsv", sep="\t").group,
        pd.read_parquet(copy / "visits.parquet"),
    )
    assert list(visits.dx) == list(groups[visits.subject].str.lower())
    assert list(visits.score) == list(range(75))


@seeds
@pytest.mark.parametrize("header", ["mouse", "donor_tag"])
def test_whole_animals_are_permuted(folder, header, seed):
    mouse = np.repeat(range(8), np.random.default_rng(seed).integers(3, 9, 8))
    table = {header: [f"m{each}" for each in mouse], "cell": range(len(mouse)), "genotype": mouse % 2}
    before, after = before_and_after(folder, table, "genotype", seed)
    assert changed(before, after) == ["genotype"]
    assert sorted(after.groupby(header).genotype.mean()) == [0] * 4 + [1] * 4
    assert abs(before.genotype.corr(after.genotype)) < 0.99


def test_an_age_that_differs_for_everyone_takes_nothing_else_along(folder):
    random = np.random.default_rng(0)
    table = (
        people()
        .assign(age=random.permutation(30) + 50, volume=random.random(30))
        .loc[np.repeat(range(30), 5)]
    )
    assert changed(*before_and_after(folder, table, "age")) == ["age"]


def test_a_file_for_each_animal_is_a_unit(folder):
    for at in range(8):
        pd.DataFrame({"ko": at % 2, f"n{at}": range(5 + at)}).to_csv(folder / f"m{at}.csv", index=False)
    copy = placebo(folder, "ko")
    means = [pd.read_csv(copy / f"m{at}.csv").ko.mean() for at in range(8)]
    assert sorted(means) == [0] * 4 + [1] * 4 and means != [0, 1] * 4


@seeds
def test_a_condition_is_permuted_within_people_by_whole_trials(folder, seed):
    random = np.random.default_rng(seed)
    trials = pd.DataFrame({"subject": np.arange(80) // 20, "trial": np.arange(80) % 20})
    trials["cue"] = random.choice(["left", "right"], 80)
    table = trials.merge(pd.DataFrame({"neuron": range(3)}), how="cross")
    before, after = before_and_after(folder, table, "cue", seed)
    assert changed(before, after) == ["cue"]
    assert (after.groupby(["subject", "trial"]).cue.nunique() == 1).all()
    assert (
        before.value_counts(["subject", "cue"]).to_dict() == after.value_counts(["subject", "cue"]).to_dict()
    )


@seeds
def test_a_condition_that_comes_in_runs_moves_in_blocks(folder, seed):
    table = {"trial": range(200), "context": np.arange(200) // 20 % 2}
    before, after = before_and_after(folder, table, "context", seed)
    assert 0 < (before.context != after.context).mean() < 1
    assert (after.groupby(after.trial // 20).context.nunique() == 1).all()


@seeds
def test_a_time_series_is_shifted_far_and_stays_slow(folder, seed):
    speed = np.random.default_rng(seed).normal(size=300).cumsum().round(6)
    table = {"time": range(300), "speed": speed, "speed_cm": 100 * speed}
    before, after = before_and_after(folder, table, "speed", seed)
    assert changed(before, after) == ["speed", "speed_cm"]
    assert any(np.array_equal(np.roll(before.speed, lag), after.speed) for lag in range(30, 271))


@seeds
def test_sessions_swap_their_series_unless_they_share_a_schedule(folder, seed):
    walks = np.random.default_rng(seed).normal(size=(6, 50)).cumsum(axis=1).round(6)
    table = {"session": np.arange(300) // 50, "speed": walks.ravel(), "stimulus": np.tile(walks[0], 6)}
    _, after = before_and_after(folder, table, "speed", seed)
    sources = [walks.tolist().index(series) for series in after.speed.to_numpy().reshape(6, 50).tolist()]
    assert sorted(sources) == list(range(6)) and (np.array(sources) != range(6)).all()
    assert "shifted" in maker(folder, "stimulus").outline.text


@seeds
def test_markers_keep_their_times(folder, seed):
    marker = np.zeros(1000, int)
    marker[::25] = np.random.default_rng(seed).integers(1, 3, 40)
    before, after = before_and_after(folder, {"time": range(1000), "Marker": marker}, "marker", seed)
    assert changed(before, after) == ["Marker"]
    assert (before.Marker > 0).equals(after.Marker > 0)


@pytest.mark.parametrize("mice", [2, 4])
def test_too_few_animals_have_no_placebo(folder, mice):
    mouse = np.arange(200) % mice
    pd.DataFrame({"mouse": mouse, "genotype": mouse % 2}).to_csv(folder / "cells.csv", index=False)
    outline = maker(folder, "genotype").outline
    assert not outline.valid and f"{mice} values of mouse" in outline.text


def test_places_where_the_target_stays_are_named(folder):
    table = pd.DataFrame({"subject": range(12), "group": ["ctrl"] * 6 + ["park"] * 6})
    table.to_csv(folder / "people.csv", index=False)
    for subject, group in table.to_numpy():
        (folder / f"{group}{subject}.npy").touch()
    assert maker(folder, "group").outline.hideouts == [
        "the names of files or folders",
        "the order of subject",
    ]


@pytest.mark.parametrize(("target", "unit"), [("diagnosis", ""), ("group", "litter")])
def test_an_unknown_column_is_refused_with_those_that_exist(folder, target, unit):
    people().to_csv(folder / "people.csv", index=False)
    with pytest.raises(InputError, match="It has participant_id, group"):
        maker(folder, target, unit)


@pytest.mark.parametrize("target", ["2,1", "events"])
def test_a_marker_column_is_found_by_its_labels(folder, target):
    marker = np.zeros(1000, int)
    marker[::25] = np.random.default_rng(0).integers(1, 3, 40)
    before, after = before_and_after(folder, {"time": range(1000), "Marker": marker}, target, 0)
    assert changed(before, after) == ["Marker"]
    assert (before.Marker > 0).equals(after.Marker > 0)


def test_a_group_called_null_is_shuffled_like_the_others(folder):
    table = {
        "mouse": [f"m{at}" for at in range(24)],
        "genotype": ["WT", "het", "null"] * 8,
        "mass": range(24),
    }
    before, after = before_and_after(folder, table, "genotype")
    assert not before["genotype"].isna().equals(after["genotype"].isna())


@pytest.mark.parametrize("ids", ["numbers", "with repeats", "restarting"])
def test_animals_stay_whole_whatever_their_ids_look_like(folder, ids):
    random = np.random.default_rng(0)
    animal = np.repeat(np.arange(17), 6)
    tags = {
        "numbers": 730 + animal,
        "with repeats": [f"{730 + each}-{at % 6 + 1}" for at, each in enumerate(animal)],
        "restarting": animal % 10 + 1,
    }
    size = (random.normal(0, 2, 17)[animal] + random.normal(0, 1, len(animal))).round(2)
    table = {"Marke": tags[ids], "arm": np.where(animal < 10, "a", "b"), "size": size}
    before, after = before_and_after(folder, table, "arm")
    assert changed(before, after) == ["arm"]
    assert (after["arm"].groupby(animal).nunique() == 1).all()


def litters():
    mouse = np.repeat(np.arange(24), 4)
    size = np.random.default_rng(0).normal(size=96).round(3)
    return pd.DataFrame({"litter": mouse // 3, "MouseID": mouse + 100, "diet": mouse // 12, "size": size})


@pytest.mark.parametrize(
    ("in_file", "told", "named", "expected"),
    [
        ("", "", "", ("litter", 8)),
        ("mouse", "", "", ("MouseID", 24)),
        ("rows", "", "", ("", 96)),
        ("mouse", "litter", "", ("litter", 8)),
        ("litter", "litter", "mouse", ("MouseID", 24)),
    ],
)
def test_the_unit_is_the_studys_unless_one_is_named(folder, monkeypatch, in_file, told, named, expected):
    (folder / "tables").mkdir()
    litters().to_csv(folder / "tables" / "cells.csv", index=False)
    if in_file:
        (folder / "nissl-study.yaml").write_text(f"unit: {in_file}")
    if told:
        monkeypatch.setenv("NISSL_STUDY", f'{{"unit": "{told}"}}')
    outline = maker(folder, "diet", named).outline
    assert (outline.unit, outline.units, outline.rows) == (*expected, 96)


@seeds
def test_a_drug_that_each_cell_gets_moves_within_that_cell(folder, seed):
    cell = np.arange(48) // 2
    table = {
        "mouse": cell // 4,
        "cell": cell % 4 + 1,
        "bath": ["before", "drug"] * 24,
        "mV": np.arange(48) / 7,
    }
    before, after = before_and_after(folder, table, "bath", seed)
    assert changed(before, after) == ["bath"]
    assert (after.groupby(["mouse", "cell"]).bath.nunique() == 2).all()


def test_pups_that_are_numbered_after_their_litter_move_as_litters(folder):
    random, litter = np.random.default_rng(0), np.arange(96) // 8
    pups = {
        "Litter": [f"L{each:02}" for each in litter],
        "Pup ID": [f"L{each:02}-{at % 8 + 1}" for at, each in enumerate(litter)],
        "Treatment": np.array(["saline", "drug"])[litter % 2],
        "Sex": random.choice(["F", "M"], 96),
        "sniffing": 3 * random.normal(size=12)[litter] + random.normal(size=96),
    }
    pd.DataFrame(pups).to_csv(folder / "pups.csv", index=False)
    outline = maker(folder, "Treatment").outline
    assert (outline.unit, outline.units) == ("Litter", 12)
