import re
import struct

import pytest

from nissl.agents import report
from nissl.agents.store import runs
from nissl.agents.values import answers
from nissl.agents.values.answers import Answer, CodeAttempt, Placebo
from nissl.agents.values.plans import Paper, Step
from nissl.errors import NisslError
from nissl.findings import Exclusion, Finding, MethodStep, Reported, Robustness, Statement
from nissl.profile import Origin, Profile
from tests.agents.report.conftest import SCORE, begun, ended, pages, printed, squeezed

LONG = "Firing rates rose before movement in most regions, and the rise was larger on correct trials. " * 6


def assert_in_order(shown, *texts):
    at = 0
    for text in texts:
        at = shown.find(squeezed(text), at)
        assert at >= 0, text


def test_a_recipe_is_reported_from_its_record_and_not_from_its_manual():
    profile = Profile(kind="eeg", name="pilot", description="Rest in dementia", simulated=True)
    run = begun(Step(title="Classify", recipe="classify_subjects", unit="person"), profile=profile, seed=7)
    result = Reported(
        statement=Statement(verdict="Yes.", text="The groups can be told apart."),
        findings=[SCORE],
        caveats=["Sex differs."],
        exclusions=[Exclusion.of(["S3", "S8"], "person", "too noisy")],
        figures=["a.png"],
        legends={"a.png": "Each dot is a person.", "curve.png": "Each dot is a variant."},
        methods=[
            MethodStep(stage="statistics", text="A forest was grown.", software=("scipy",)),
            MethodStep(stage="preprocessing", text="Signals were filtered at 3 Hz."),
        ],
        versions={"scipy": "0.9"},
        results=["Accuracy exceeded chance, t(9) = 4."],
        robustness=Robustness(sentence="It hangs on the reference.", is_fragile=True, figure="curve.png"),
    )
    shown = printed(run, [ended(run, 1, result=result)], simulated=True)
    assert_in_order(
        shown,
        *("Is there an effect?", "Abstract", "Simulated data.", "Yes. The groups can be told apart."),
        *(
            "It hangs on the reference.",
            "Data",
            "Methods",
            "filtered at 3 Hz",
            "left out 2 people (too noisy)",
        ),
        *("A forest was grown.", "simulated with a planted effect", "scipy 0.9", "the seed 7"),
        *("Results", "t(9) = 4 (Figure 1).", "It hangs on the reference (Figure S1)."),
        *("Figure 1. Each dot is a person.", "Figure S1. Each dot is a variant."),
        "balanced accuracy 0.78 0.67–0.87 0.50 0.001 65",
        *(
            "Limitations",
            "It hangs on the reference.",
            "Sex differs.",
            "n = 65. The unit of inference was the person",
            "2 people (too noisy): S3 and S8",
        ),
        *("Everything that was tried", "References", "[1] Data set: pilot. Rest in dementia"),
        *(run.id, "Seed 7", "numpy", "$0.00"),
    )
    assert "cross-validation" not in shown and "Incomplete" not in shown and "placebo" not in shown


def test_a_run_without_a_record_says_so_and_gives_its_settings():
    run = begun(Step(title="Classify", recipe="classify_subjects", parameters={"folds": 5}))
    shown = printed(run, [ended(run, 1, result=Reported(findings=[SCORE], figures=["a.png"]))])
    assert_in_order(shown, "Incomplete.", "without a record", "folds: 5", "No legend was recorded.")
    assert "cross-validation" not in shown


def test_a_result_that_is_not_significant_is_limited_by_its_interval():
    run = begun(Step(recipe="compare_groups", unit="mouse"))
    null = Finding(name="difference", value=1, interval=(-2, 4), p=0.4, n=6)
    shown = printed(run, [ended(run, 1, result=Reported(findings=[null]))])
    assert_in_order(shown, "Limitations", "does not show that there is no effect", "−2.00 to 4.00")


def test_evidence_rolls_up_and_nothing_that_was_tried_is_left_out():
    first = begun(Step(title="First look"), question="Does anything fire?")
    with runs.changing(first.id) as stored:
        stored.answer = Answer(
            parts=[ended(first, 1, result=Reported(findings=[Finding(name="rate", value=4.2)]))]
        )
    origin = Origin(reference="dandi:000409@0.1", title="Brain-wide map", licence="CC-BY", files=1, bytes=1)
    run = begun(
        Step(title="Decode choice", task=LONG, branch=2, target="choice", unit="mouse"),
        Step(title="Latency of β и θ", task="海马体 الحصين " + "sub-01/ses-02_" * 20, branch=1, needs=[1]),
        Step(title="Manifold", branch=2),
        Step(title="Drift", branch=3),
        Step(title="Their model", check=True),
        question="Как мозг кодирует выбор? " + LONG,
        plan={
            "branches": ["When does it arise?", "Where is choice coded?", "Is it stable?"],
            "objections": ["Four mice are few."],
            "background": "Choice is coded widely [1]. " + LONG,
            "papers": [
                Paper(title="Distributed coding", service="arXiv", authors=["Steinmetz N"], year=2019)
            ],
        },
        profile=Profile(kind="nwb", name=origin.reference, origin=origin),
        parent_id=first.id,
        uses_model=True,
    )
    tries = [
        CodeAttempt(folder=".", is_rehearsal=True, outcome="Listed the columns."),
        CodeAttempt(folder=".", outcome="Leaked.", findings=[Finding(name="score", value=0.99)]),
    ]
    drawn = Reported(findings=[SCORE], figures=["a.png"])
    sound = Placebo(verdict="sound", reason="It found nothing.", runs=12)
    parts = [
        ended(run, 1, result=drawn, method="Held out whole mice.\n" + LONG, tries=tries, placebo=sound),
        ended(run, 2, result=drawn, objections=["The window was chosen after looking."]),
        ended(run, 3, failure="Out of memory."),
        ended(run, 5, placebo=Placebo(verdict="spurious", reason="It always finds it.", runs=5)),
    ]
    shown = printed(
        run,
        parts,
        reading="Choice is everywhere. " + LONG,
        conclusions=["Early.", "In the midbrain.", ""],
        family=[answers.CorrectedTest(step=2, name="latency", p=0.03, corrected=0.06)],
        exploratory=True,
    )
    assert_in_order(
        shown,
        *("Как мозг", "Choice is everywhere.", "Spurious: step 5.", "Unverified: step 2.", "Failed: step 3."),
        *("Background", "coded widely [1]", "Methods", "12 times on data in which choice had been shuffled"),
        *("recorded no steps", "read the outputs of step 1", "supplied by the researcher"),
        *(
            "When does it arise?",
            "Early. Step 2: unverified.",
            "β и θ (unverified)",
            "chosen after looking",
            "0.78",
        ),
        *("Where is choice coded?", "In the midbrain.", "Decode choice", "Out of memory."),
        *("Is it stable?", "No step was run", "Other steps", "It always finds it."),
        *("Family of tests", "latency (unverified) 0.030 0.060 no"),
        *(
            "Limitations",
            "Exploratory",
            "Four mice are few.",
            "sound after 12 runs",
            "Step 2: No placebo was run.",
        ),
        *("Listed the columns.", "Leaked. score 0.99", "Drift Skipped.", "Does anything fire?", "rate 4.20"),
        *("[1] Steinmetz N (2019). Distributed coding", "[2] Data set: dandi:000409@0.1, licence CC-BY"),
    )
    # That was the plan for the code, and is no account of it.
    assert squeezed("Held out whole mice.") not in shown


def test_markup_stays_text():
    text = '#panic("no") *bold* $x^2$ @ref <label> `raw` ] \\ // = #read("report.json")'
    run = begun(Step(title=text, task=text + "\x00\u202e", parameters={text: text}), question=text)
    part = ended(run, 1, result=Reported(findings=[Finding(name=text, value=1)], caveats=[text]), method=text)
    assert printed(run, [part], reading=text + "\ud800").count(squeezed(text)) >= 10


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:200]),
        lambda file: file.write_bytes(
            re.sub(rb"(?s)(?<=IHDR).{8}", struct.pack(">II", 2**16, 2**16), file.read_bytes())
        ),
        lambda file: file.symlink_to(file.rename(file.with_name("other.png"))),
    ],
    ids=["missing", "empty", "cut short", "huge", "link"],
)
def test_a_bad_figure_gives_a_placeholder(spoil):
    run = begun(Step(title="Plot"))
    part = ended(run, 1, result=Reported(findings=[SCORE], figures=["bad.png", "good.png"]))
    spoil(part.figures[0])
    shown = pages(run, [part])
    assert "".join(page.extract_text() for page in shown).count("damaged or too large") == 1
    assert len({image.data for page in shown for image in page.images}) == 1


def test_a_run_whose_only_step_failed_is_reported():
    run = begun(Step(title="Plot"))
    part = ended(run, 1, failure="No such column.")
    (part.location / "analysis.py").unlink()
    assert "Nosuchcolumn." in printed(run, [part])


def test_a_failure_to_write_is_explained_and_leaves_no_draft():
    run = begun(Step(title="Plot"))
    (run.folder / report.REPORT).mkdir()
    with pytest.raises(NisslError, match="could not be written"):
        pages(run, [ended(run, 1)])
    assert not list(run.folder.glob(".*"))
