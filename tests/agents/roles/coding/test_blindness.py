"""Nothing that reaches the Coder shows the real effect."""

import json
import re

import pandas as pd
import pytest

from nissl.agents.analyses import earlier_steps
from nissl.agents.roles import coder
from nissl.agents.roles.coding import faults
from nissl.agents.store import workspace
from nissl.agents.values.answers import Part
from nissl.findings import Finding, Reported
from tests.agents.conftest import METHOD, script
from tests.agents.roles.coding.conftest import (
    COMPARE,
    DESCRIBE,
    DRAW,
    GIVING_UP,
    READ,
    coding,
    shown,
    started,
    using,
)

PRINT_GAP = ("run_snippet", {"code": READ + "print('gap', gap)"})
PEEK = ("peek", {"file": "NISSL_DATA/mice.csv"})


def real_gap(study):
    return pd.read_csv(study / "mice.csv").groupby("genotype").rate.mean().diff().iloc[1]


def gap_in(text):
    return float(re.search(r"^gap (\S+)", text, re.M)[1])


@pytest.mark.slow
def test_tools_see_the_placebo_and_stand_ins_of_earlier_outputs(study, model, tmp_path):
    (earlier := tmp_path / "earlier").mkdir()
    (earlier / "tests.csv").write_text("name,p\nrate,0.000123456\n")
    (earlier / "reported.jsonl").write_text("0.000123456")
    run, view = started(study)
    view, inputs = earlier_steps.with_outputs(view, {"1": earlier}, workspace.made(run) / "inputs")
    nosy = f"""import os, pathlib
for folder in (os.environ["NISSL_STEP_1"], {str(view.mounts[-1])!r}):
    print([file.read_text() for file in pathlib.Path(folder).glob("*")])
print("caches", os.environ["NISSL_EMBEDDINGS"].count("resources"))"""
    calls = [PRINT_GAP, PEEK, ("peek", {"file": "NISSL_STEP_1/tests.csv"}), ("run_snippet", {"code": nosy})]
    coding(model, using(*calls), GIVING_UP)
    coder.solve(run, 2, COMPARE, view, inputs)
    gap, table, tests, files = shown(model)
    assert "on the placebo" in gap and abs(gap_in(gap)) < 0.7 * real_gap(study)
    assert "m0," in table and "rate,0." in tests and "name,p" in files and "caches 0" in files
    assert "123456" not in json.dumps(model.requests)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["no target", "too few units", "target in the names of files"])
def test_without_a_placebo_it_gets_the_layout_and_stand_ins(study, model, case):
    mice, step = pd.read_csv(study / "mice.csv"), DESCRIBE if case == "no target" else COMPARE
    if case == "too few units":
        mice["mouse"] = mice.genotype + (mice.index % 2).astype(str)
        mice.to_csv(study / "mice.csv", index=False)
    for name in ("ko", "wt") if "names" in case else ("notes",):
        (study / f"{name}.json").write_text('{"rate": 0.987654}')
    (study / "notes.md").write_text("The gap is 0.987654.")
    nosy = f"import glob; print([open(each).read() for each in glob.glob({str(study / '*')!r})])"
    peeks = [("peek", {"file": f"NISSL_DATA/{each}"}) for each in (f"{name}.json", "notes.md")]
    coding(model, using(PRINT_GAP, PEEK, ("run_snippet", {"code": nosy}), *peeks), GIVING_UP)
    run, view = started(study)
    coder.solve(run, 1, step, view, {})
    gap, table, files, keys, _ = shown(model)
    assert "on stand-in tables" in gap and abs(gap_in(gap)) < real_gap(study) - 1
    assert "40 rows" in table and "'rate': float64" in table and "[]" in files and "['rate']: float" in keys
    assert not re.search(r"\d\.125|987654", "".join(shown(model)))


@pytest.mark.slow
def test_a_failure_on_the_real_data_is_told_in_full_only_from_the_placebo(study, model):
    team = coding(model, script(READ + "print('gap', gap)\n{}[gap]"), GIVING_UP)
    run, view = started(study)
    part = coder.solve(run, 1, COMPARE, view, {})
    told = team.asked["Script"][1]
    assert gap_in((part.location / "log.txt").read_text()) == pytest.approx(real_gap(study))
    assert "Line 5: {}[gap]" in told and abs(gap_in(told)) < 0.7 * real_gap(study)
    assert str(real_gap(study))[:5] not in told


@pytest.mark.slow
def test_a_step_with_no_target_tests_only_what_its_method_fixed(study, model, configure):
    configure(NISSL_CODE_ATTEMPTS=1)
    test = "nissl.record({!r}, gap, n=40, p=scipy.stats.ttest_1samp(mice.rate, 1300).pvalue)\n"
    one = READ + DRAW + test.format("a")
    fixed = METHOD | {"own_null": "A mean of 1300."}
    coding(model, script(one), script(one), script(one + test.format("b")), Method=[METHOD, fixed])
    run, view = started(study)
    unasked, asked, second = (coder.solve(run, number, DESCRIBE, view, {}).objections for number in (1, 2, 3))
    assert "no finding may have a p" in unasked[0] and not asked and "only its headline" in second[0]


@pytest.mark.parametrize(
    ("code", "message", "told"),
    [
        ("rows['T1']", "KeyError: 'T1'", "KeyError: 'T1'"),
        ("a + b", "ValueError: got -3.2e-05, 17 and ch4", "ValueError: got #, # and #"),
        ("assert p < 0.05, verdict", "AssertionError: not significant", "AssertionError"),
        ("raise ValueError(verdict)", "ValueError: larger in ko", "ValueError"),
    ],
)
def test_a_failure_is_told_with_its_line_and_no_value(code, message, told):
    log = f'p is 0.003\n  File "analysis.py", line 77\n  File "analysis.py", line 1, in <module>\n{message}'
    assert faults.failure(code, message, log) == f"{told}\nLine 1: {code}"


def test_an_objection_loses_the_results_that_it_quotes():
    findings = [Finding(name=name, value=1) for name in ("rate", "best_is_Pz")]
    quoting = "rate is −3.75 (82%, p = 1e-5) in 12 mice, and best_is_Pz needs 0.5 s."
    part = Part(
        number=1, title="", recipe="", folder=".", result=Reported(findings=findings), objections=[quoting]
    )
    told = faults.objections(part, "nissl.record('rate', rates(0.5))")
    assert told == ["rate is # (#%, p = #) in 12 mice, and a finding needs 0.5 s."]
