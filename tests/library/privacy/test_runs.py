import json
import re
import shutil

import pytest

from nissl import sandbox
from nissl.agents import decisions, desk
from nissl.agents.inputs import deidentification, profiling
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.bot.cli import listings
from tests.agents.conftest import ASKER, METHOD, approved, proposal, script, settled, wait_until, working  # noqa: F401
from tests.library.privacy.planted import BIRTH, GIVEN, RECORD, SURNAME, plant_in_edf, traces
from tests.samples import bids_path, resting_raw

pytestmark = [
    pytest.mark.usefixtures("working"),
    pytest.mark.skipif(bool(sandbox.isolation_problem()), reason="needs bubblewrap"),
]

NOSY = """
import os, pathlib, mne, nissl, pandas as pd
root = pathlib.Path(os.environ["NISSL_DATA"])
table = pd.read_csv(root / "participants.tsv", sep="\\t")
print(table.to_string(), table.to_csv()[::-1], list(root.glob(".git/*")))
for file in sorted(root.rglob("*.edf")):
    raw = mne.io.read_raw(file, verbose="error")
    print(file.name, raw.info, dict(raw.info["subject_info"]), file.read_bytes()[:168])
nissl.save_table(table, "people")
nissl.note(" ".join(file.name for file in root.rglob("*.edf")))
nissl.record("mean_age", table.age.mean(), n=int((table.group == "patient").sum()))
"""


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    for number in (1, 2):
        file = bids_path(folder, number).with_suffix(".edf")
        file.parent.mkdir(parents=True, exist_ok=True)
        resting_raw(number, seconds=4).export(file, verbose="error")
    plant_in_edf(file)
    for name in ("sourcedata", ".git"):
        (folder / name).mkdir()
        shutil.copy(file, folder / name / f"{SURNAME}.edf")
    (folder / "scan.dcm").write_text(SURNAME)
    (folder / "participants.tsv").write_text(
        "participant_id\tname\tbirth_date\tMRN\tage\tgroup\n"
        "sub-01\tMadeup Young\t1950-01-02\t12\t70\tcontrol\n"
        f"sub-02\t{GIVEN} {SURNAME}\t{BIRTH}\t{RECORD}\t61\tpatient\n"
    )
    return folder


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_nothing_planted_gets_out_through_model_written_code(clinic, model, configure):
    configure(NISSL_CODE_ATTEMPTS=2)
    before = contents(clinic)
    model.script(
        proposal({"title": "Mean age", "task": "Average the ages.", "unit": "person"}),
        METHOD,
        script(NOSY + "raise ValueError(table.to_dict())"),
        script(NOSY),
        {"text": "The mean age is {mean_age}."},
    )
    run = approved(desk.ask("estimate their age, with a confidence interval", ASKER, str(clinic)))
    assert run.status == "finished", run.failure
    assert (run.answer.findings[0].value, run.answer.findings[0].n) == (65.5, 1)
    assert "could not see scan.dcm" in " ".join(run.answer.caveats)
    log = (run.folder / "step-1" / "attempt-1" / "log.txt").read_text()
    assert "X F X X" in log and re.search(r"person\d\.edf", log) and SURNAME[::-1] not in log
    assert "ValueError" in json.dumps(model.requests[3])
    assert not traces(json.dumps(model.requests) + run.answer.model_dump_json())
    wait_until(lambda: not workspace.folder(run).exists())
    kept = {file: text for file, text in contents(settings().home).items() if "work" not in file.parts[-5:]}
    assert [file.name for file, text in kept.items() if traces(text) or traces(file.name)] == []
    assert contents(clinic) == before


def test_a_second_profile_starts_no_sandbox_until_a_file_changes(clinic, monkeypatch):
    def fresh():
        return Run.for_a_look(str(clinic))

    first, again = profiling.profile(fresh()), fresh()
    with monkeypatch.context() as patch:
        patch.setattr(sandbox, "run", None)
        assert profiling.profile(again) == first
        (clinic / "participants.tsv").touch()
        with pytest.raises(TypeError, match="not callable"):
            profiling.profile(fresh())
    assert re.fullmatch(r"person\d", deidentification.scrubber(again).text(SURNAME))


@pytest.mark.slow
def test_a_pseudonym_is_explained_and_not_carried_over_to_changed_data(tmp_path, capsys):
    names = [f"{GIVEN} {SURNAME}", *(f"Other{letter} Testname{letter}" for letter in "abcdefg")]
    rows = [f"{name},{'AB'[at % 2]},{at}\n" for at, name in enumerate(names)]
    (file := tmp_path / "clinic.csv").write_text("patient_name,group,score\n" + "".join(rows))
    listings.show_pseudonyms(str(file))
    assert capsys.readouterr().out.split()[-3:] == ["person8", GIVEN, SURNAME]

    run = settled(desk.ask("compare score between groups A and B", ASKER, str(file)))
    run = approved(
        decisions.edit(run.id, run.version, "asker", "", {1: {"where": "patient_name != person8"}})
    )
    assert run.answer.findings[0].n == 7
    file.write_text(file.read_text() + "Another Testname,A,3\n")
    assert "person8 may now be someone else" in settled(desk.reply(run.id, "again", ASKER)).failure
