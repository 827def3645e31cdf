from pathlib import Path

import pytest

import nissl
from nissl.data.signals.people.names import plain_namings
from nissl.data.signals.recordings import by_task
from nissl.errors import InputError
from nissl.parameters import SubjectContrast

POINTER = "../../.git/annex/objects/ab/cd/MD5E-s1--0.edf"


def opened(folder, names, **tables):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(POINTER)
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    return nissl.open(folder)


@pytest.mark.parametrize(
    "pattern", ["{g}_{n}.edf", "{g}/{n}.edf", "{n}_{g}.edf", "{g}/S{n}/rest.edf", "sub-{n}_{g}.edf"]
)
def test_groups_in_names_become_a_column(tmp_path, pattern):
    data = opened(tmp_path, [pattern.format(g=g, n=n) for g in ("AD", "HC") for n in ("01", "02")])
    assert data.participants.frame["group"].value_counts().to_dict() == {"AD": 2, "HC": 2}
    assert "group AD" in " ".join(nissl.describe(data).summary())


@pytest.mark.parametrize(
    "pattern",
    ["P{n}_{c}.edf", "{c}/{n}.edf", "{c}_{n}.edf", "sub-{n}/ses-{c}/sub-{n}_ses-{c}_task-rest_eeg.edf"],
)
def test_one_persons_conditions_must_be_chosen_between(tmp_path, pattern):
    names = [pattern.format(c=c, n=n) for c in ("on", "off") for n in range(1, 5)]
    data = opened(
        tmp_path,
        names,
        people="subject,group\n"
        + "".join(f"{'P' * (pattern[0] == 'P')}{n},{'ab'[n % 2]}\n" for n in range(1, 5)),
    )
    assert len(data.participants.frame) == 4
    with pytest.raises(InputError, match="Which one"):
        nissl.select_subjects(data, SubjectContrast(target="group"))
    task = next(each for each in by_task(data.recordings) if each.endswith("off"))
    files = nissl.select_subjects(data, SubjectContrast(target="group", task=task)).files(data)
    assert sorted(files) == names[4:]


def test_controls_recorded_once_go_with_each_condition(tmp_path):
    names = [f"sub-{who}_ses-{state}_task-rest_eeg.edf" for who, state in ((1, "on"), (1, "off"), (2, "hc"))]
    tasks = by_task(opened(tmp_path, names).recordings)
    assert {task: len(own) for task, own in tasks.items()} == {"rest ses-off": 2, "rest ses-on": 2}


def test_a_table_of_files_names_subjects_and_conditions(tmp_path):
    rows = "file,subject,drug,age\nk1.edf,A,yes,60\nk2.edf,A,no,60\nk3.edf,B,no,70\nk4.edf,B,yes,70\n"
    data = opened(tmp_path, [f"k{n}.edf" for n in range(1, 5)], files=rows)
    assert [(each.subject, each.task) for each in data.recordings[:2]] == [
        ("A", "drug-yes"),
        ("A", "drug-no"),
    ]
    assert data.participants.frame["age"].to_dict() == {"A": 60, "B": 70}


@pytest.mark.parametrize(
    ("names", "read"),
    [
        (["S002R01.edf", "S002R02.edf"], [("S002", "", "R01"), ("S002", "", "R02")]),
        (
            ["subject1/session1/a.edf", "subject1/session2/a.edf"],
            [("subject1", "session1", ""), ("subject1", "session2", "")],
        ),
        (["group1/01.edf", "group2/01.edf"], [("group1_01", "", ""), ("group2_01", "", "")]),
        (["ann_off.edf", "ann_on.edf"], [("ann", "off", ""), ("ann", "on", "")]),
    ],
)
def test_subject_condition_and_run_come_from_the_path(tmp_path, names, read):
    assert [(each.subject, each.task, each.run) for each in opened(tmp_path, names).recordings] == read


def test_a_row_for_each_run_does_not_make_people_of_runs(tmp_path):
    names = [f"S{who}R{run}.edf" for who in (1, 2) for run in (1, 2)]
    data = opened(tmp_path, names, files="file,group\n" + "".join(f"{name},g{name[1]}\n" for name in names))
    assert data.participants.frame["group"].to_dict() == {"S1": "g1", "S2": "g2"}


def test_files_named_by_times_that_follow_each_other_are_one_persons_runs(tmp_path):
    times = ["03-04_09-58-00", "03-04_10-03-10", "03-04_10-09-30", "03-05_10-10-00"]
    data = opened(tmp_path, [f"rec_2021-{each}.edf" for each in times])
    assert [each.run for each in data.recordings] == ["1", "2", "3", ""]
    assert len({each.subject for each in data.recordings}) == 2
    assert "runs of one person" in data.warnings[-1]


def test_a_table_tells_apart_people_whose_files_are_named_by_times(tmp_path):
    names = ["rec_2021-03-04_09-58-00.edf", "rec_2021-03-04_10-03-10.edf"]
    data = opened(tmp_path, names, files=f"file,subject\n{names[0]},A\n{names[1]},B\n")
    assert [each.subject for each in data.recordings] == ["A", "B"]


@pytest.mark.parametrize(
    ("names", "people"),
    [
        ("02fb158a-a658 02ac77e1-5b1c d4e19c0f-77aa 7b30e2d1-0c4f 913fa6b8-e2d9", 5),
        ("240105_anna 240105_ben 240106_carl 240106_dora 240107_emil", 5),
        ("P01_a3f9 P01_b7c2 P02_c4d1 P03_e8a5 P04_f6b0", 4),
        ("01_faces 01_houses 02_faces 03_houses 04_faces", 4),
    ],
)
def test_files_are_one_persons_only_on_strong_signs(names, people):
    namings = plain_namings([Path(f"{each}.edf") for each in names.split()], lambda _: 0)
    assert len({each.subject for each in namings}) == people
