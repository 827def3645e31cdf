import pandas as pd
import pytest

from nissl.agents.inputs import deidentification
from nissl.agents.jobs import launching
from nissl.agents.store.database import writing
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Brief
from nissl.agents.verification import placebo
from nissl.benchmarks.trust.scripts import execute
from nissl.errors import InputError
from nissl.output import read_result

EPOCHS = """
import os
import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
import nissl

root = os.environ["NISSL_DATA"]
people = pd.read_csv(f"{root}/participants.tsv", sep="\\t").query("Group != 'F'").iloc[::2]
X, y, groups = [], [], []
for who, group in zip(people.participant_id, people.Group):
    stored = loadmat(f"{root}/{who}/eeg/{who}_task-eyesclosed_eeg.set", simplify_cells=True)
    signals = np.diff(stored.get("EEG", stored)["data"][:, :3041])
    for epoch in np.split(signals - signals.mean(0), 8, axis=1):
        X.append(np.corrcoef(epoch).ravel())
        y.append(group)
        groups.append(who)
splits = list(SPLITS)
scores = cross_val_score(KNeighborsClassifier(3), np.array(X), y, cv=splits, scoring="balanced_accuracy")
nissl.record("balanced_accuracy", scores.mean(), chance=0.5)
"""


def started(source):
    run = Run(question="", source=str(source), asker="", audience=Audience.TERMINAL, brief=Brief(), seed=1)
    with writing() as session:
        session.add(Run.model_validate(run))
    return run, deidentification.blanked_view(run)


def reported(run, view, script):
    with launching.landing(run) as output:
        outcome = launching.launch(run, view, script, output, trusted=False)
        assert outcome.status == "ok", outcome.output
        return read_result(output)


@pytest.mark.slow
def test_epochs_split_at_random_are_spurious_and_split_by_subject_sound(home, shared_data):
    data = shared_data / "eeg" / "ds004504-excerpt"
    run, view = started(data)

    def verdict(splits):
        script = EPOCHS.replace("SPLITS", splits)
        return placebo.examine(run, script, execute(script, data), view, "Group", "", 0).verdict

    assert verdict("KFold(4, shuffle=True, random_state=0).split(X)") == "spurious"
    assert verdict("GroupKFold(4).split(X, y, groups)") == "sound"


@pytest.mark.slow
def test_a_decoy_is_blanked_and_looks_like_the_data(home, tmp_path):
    (folder := tmp_path / "study").mkdir()
    names = [f"Maria Ostrowsk{letter}" for letter in "abcdefghijkl"]
    table = pd.DataFrame({"subject": range(12), "patient_name": names, "ill": [0] * 6 + [1] * 6})
    table.to_csv(folder / "people.csv", index=False)
    run, view = started(folder)
    script = """
import os, nissl, pandas as pd
file = os.environ["NISSL_DATA"] + "/people.csv"
nissl.note(str(list(pd.read_csv(file).ill)))
nissl.note(str([os.stat(file).st_mode, os.stat(file).st_mtime, sorted(os.environ), file]))
assert "Maria" not in open(file).read() and "placebo" not in open("/proc/self/mountinfo").read()
"""
    real, moved = (reported(run, each, script).notes for each in (view, placebo.decoy(run, view, "ill", "")))
    assert real[0] != moved[0] and real[1] == moved[1]
    assert "permuted among 12 values of subject" in placebo.validate(run, view, "ill", "")
    with pytest.raises(InputError, match="It has subject, patient_name and ill"):
        placebo.validate(run, view, "group", "")
    constant = "import nissl\nnissl.record('effect', 2, p=0.001)"
    assert (
        placebo.examine(run, constant, reported(run, view, constant), view, "ill", "", 0).verdict
        == "spurious"
    )


@pytest.mark.slow
def test_files_that_trade_places_are_the_blanked_ones(home, folder):
    for at, letter in enumerate("abcdefgh"):
        (own := folder / ("drug", "sham")[at % 2]).mkdir(exist_ok=True)
        table = pd.DataFrame({"patient_name": f"Maria Ostrowsk{letter}", "score": [at, at]})
        table.to_csv(own / f"p{at}.csv", index=False)
    run, view = started(folder)
    script = """
import glob, os, nissl, pandas as pd
files = glob.glob(os.environ["NISSL_DATA"] + "/drug/p*.csv")
assert not any("Maria" in open(file).read() for file in files)
nissl.note("".join(str(pd.read_csv(file).score[0] % 2) for file in files))
"""
    real, moved = (
        reported(run, each, script).notes for each in (view, placebo.decoy(run, view, "folder", ""))
    )
    assert real == ["0000"] and set(moved[0]) == {"0", "1"}


@pytest.mark.slow
def test_a_level_that_is_taken_for_a_name_is_said_to_be(home, folder):
    for at in range(8):
        (folder / f"{('Ketamine', 'Saline')[at % 2]}_{at}.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="list it in NISSL_NOT_NAMES"):
        placebo.validate(*started(folder), "Ketamine,Saline", "")
