import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from nissl.benchmarks import scripts
from nissl.placebo.outside.claims import Claim, Claimed, Inputs
from nissl.placebo.outside.judging import judge
from nissl.placebo.reports import Outline

MICE = Outline(valid=True, text="group is permuted.", unit="mouse", units=10, rows=300)


def verdicts(*tests, repeats=50):
    """Judge scripts whose lines give these p-values, each drawn by a function of a generator."""
    random = np.random.default_rng(0)

    def run(number):
        inputs = Inputs(rows=300, digest=number + 1, outcome=7)
        drawn = [np.atleast_1d(test(random)) for test in tests]
        return Claimed(
            claims=[
                Claim(
                    line=line,
                    function="f",
                    values=sorted(values),
                    first=values[0],
                    count=len(values),
                    inputs=inputs,
                )
                for line, values in enumerate(drawn, 1)
            ]
        )

    return [judge("", run(0), MICE, run) for _ in range(repeats)]


def share(found, verdict):
    return np.mean([each.verdict == verdict for each in found])


def valid(random):
    return random.random()


def other_factor(random):
    return 2 * norm.sf(random.normal(4, 0.4))


def pseudoreplicated(random):
    return 2 * norm.sf(abs(random.normal(0, 4)))


@pytest.mark.slow
def test_another_factor_that_wobbles_or_stands_still_does_not_convict():
    found = verdicts(valid, other_factor, lambda _: 0.001)
    assert share(found, "spurious") <= 0.02 and share(found, "sound") > 0.9
    assert "not judged: line 2 and line 3" in found[0].reason


def test_a_p_that_varies_widely_convicts_beside_another_factor():
    found = verdicts(other_factor, pseudoreplicated)
    assert share(found, "spurious") >= 0.95
    assert {(each.flaw.kind, each.flaw.line) for each in found if each.flaw} == {("pseudoreplication", 2)}


def test_a_script_that_tests_only_something_else_is_neither_cleared_nor_convicted():
    assert share(verdicts(other_factor, repeats=20), "inconclusive") == 1


@pytest.mark.slow
def test_a_few_planned_tests_pass_and_many_do_not():
    assert share(verdicts(valid, valid, valid), "spurious") <= 0.02
    assert share(verdicts(lambda random: random.random(10)), "spurious") >= 0.95
    assert share(verdicts(*[valid] * 10, repeats=10), "spurious") >= 0.9


def test_a_script_that_fails_on_placebos_is_inconclusive():
    real = Claimed(claims=[Claim(line=1, function="f", values=[0.001])])
    found = judge("", real, MICE, lambda _: "KeyError: 'A'")
    assert (found.verdict, found.runs) == ("inconclusive", 4) and "KeyError" in found.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pair", "kind", "line"),
    [
        ("epochs_split", "shared units", 8),
        ("selected_features", "selection", 6),
        ("pupil", "autocorrelation", 5),
    ],
)
def test_the_flaw_is_named_at_its_line_and_the_twin_passes(pair, kind, line):
    (folder,) = (each for each in scripts.sets() if each.name == "tuning")
    flawed, sound = (scripts.judged(folder, pair, twin, 1) for twin in ("flawed", "sound"))
    assert (flawed.flaw.kind, flawed.flaw.line, sound.verdict) == (kind, line, "sound")


DRIFTING_CELLS = """import pandas as pd; from scipy import stats; from sklearn import metrics, model_selection, tree
df = pd.read_csv("trials.csv"); X, y = df.filter(like="n").to_numpy(), (df.side == 1).to_numpy()
"""
SELECTED = """keep = X[y].mean(0) - X[~y].mean(0) > 0.2
is_large = X[:, 0] > 0
rate = X[:, keep].mean(1)
print(stats.ttest_ind(rate[y], rate[~y]))"""
BEST = """aucs = [metrics.roc_auc_score(y, x) for x in X.T[:12]]
best = max(aucs)
print(best)"""
COPIED = """X, y = X.repeat(4, axis=0), y.repeat(4)
X, held, y, truth = model_selection.train_test_split(X, y, random_state=0)
print(tree.DecisionTreeClassifier(random_state=0).fit(X, y).score(held, truth))"""
JITTERED = """import numpy as np; X = np.r_[X, *(X[y] + n / 1000 for n in (1, 2, 3))]; y = np.r_[y, [True] * 120]
folds = model_selection.KFold(3, shuffle=True, random_state=0)
print(model_selection.cross_val_score(tree.DecisionTreeClassifier(), X, y, cv=folds, scoring="roc_auc").mean())"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "kind", "line"),
    [
        (SELECTED, "selection", 3),
        (BEST, "best of many", 4),
        (COPIED, "shared rows", 4),
        (JITTERED, "shared rows", 5),
    ],
    ids=["selected", "best", "copied", "jittered"],
)
def test_the_line_named_is_where_the_choice_or_the_split_is_made(folder, script, kind, line):
    random = np.random.default_rng(0)
    rates = random.normal(size=(80, 60)) + 0.4 * np.sin(np.arange(80) / 8)[:, None]
    trials = pd.DataFrame(rates).add_prefix("n").assign(side=random.permutation([0, 1] * 40))
    trials.to_csv(folder / "trials.csv", index=False)
    flaw = scripts.check(DRIFTING_CELLS + script, folder, "side").flaw
    assert (flaw.kind, flaw.line) == (kind, line)
