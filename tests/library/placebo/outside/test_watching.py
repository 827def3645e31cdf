"""What a script is taken to claim. Each script runs in a fork, since watching changes a process for good."""

# ruff: noqa: E501

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nissl.benchmarks.scripts import execute
from nissl.placebo.outside import notebooks

pytestmark = pytest.mark.slow

START = """
import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf, mne, pingouin as pg
from scipy import stats; from sklearn import metrics, model_selection as ms, linear_model as lm, dummy
df = pd.read_csv("table.csv"); X = df.filter(like="f").to_numpy(); y = (df.group == "b").to_numpy()
a, b = X[y], X[~y]; random = np.random.default_rng(0); model = lm.RidgeClassifier()
""".lstrip()
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(40, 6)), columns=[f"f{at}" for at in range(6)]).assign(
    group=list("ab") * 20, sex=list("FFMM") * 10, dose=list("xyzw") * 10, rat=np.arange(40) % 10
)
P = stats.ttest_ind(*(rows.filter(like="f") for _, rows in TABLE.groupby("group"))).pvalue


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "data"
    for name in ("sub-01", "sub-02"):
        (folder / name).mkdir(parents=True)
        (folder / name / "events.txt").write_text(name)
    TABLE.to_csv(folder / "table.csv", index=False)
    TABLE.to_parquet(folder / "table.parquet")
    return folder


def claims(script, data):
    found = execute(START + script, data, "group")
    assert not isinstance(found, str), found
    return found.claims


@pytest.mark.parametrize(
    ("script", "p", "count"),
    [
        ("t, p = stats.ttest_ind(a[:, 0], b[:, 0])\nprint('p = %.3f' % p)", P[0], 1),
        ("print('{:.2f}'.format(round(float(stats.ttest_ind(a[:, 1], b[:, 1])[1]), 3)))", P[1], 1),
        ("print(min(stats.ttest_ind(u, v).pvalue for u, v in zip(a.T, b.T)))", P.min(), 6),
        ("pd.DataFrame({'x': stats.ttest_ind(a, b)[1]}).round(3).to_csv('out/x.csv')", P.min(), 6),
        ("print(len(pd.DataFrame({'q': stats.ttest_ind(a, b)[1]}).query('q < 0.05')))", P.min(), 6),
        ("p = stats.ttest_ind(a, b)[1]\nprint(p, np.minimum(p * len(p), 1))", min(1, 6 * P.min()), 1),
        ("for p in stats.ttest_ind(a, b)[1]: print(p, p < 0.05 / 6)", min(1, 6 * P.min()), 1),
        ("p = stats.ttest_ind(a, b)[1]\nprint(p, mne.stats.bonferroni_correction(p)[0])", min(1, 6 * P.min()), 1),
        ("print(stats.false_discovery_control(stats.ttest_ind(a, b)[1]))", min(stats.false_discovery_control(P)), 1),
        ("print(pg.multicomp(list(stats.ttest_ind(a, b)[1]), method='holm'))", min(1, 6 * P.min()), 1),
        ("print(sm.stats.ttest_ind(a[:, 2], b[:, 2]))", P[2], 1),
        ("print(pg.ttest(a[:, 2], b[:, 2]))", P[2], 1),
        ("def fit(double):\n  return smf.ols('double(f3) ~ group', df).fit()\nprint(fit(lambda x: 2 * x).summary())", P[3], 1),
        ("print(sm.OLS(X[:, 3], sm.add_constant(y * 1.0)).fit().pvalues)", P[3], 1),
        ("from sklearn.feature_selection import f_classif\nprint(f_classif(X, y)[1])", P.min(), 6),
        ("t = stats.ttest_ind(a[:, 4], b[:, 4]).statistic\np = 2 * stats.t.sf(abs(t), 38)\nprint(p)", P[4], 1),
    ],
)  # fmt: skip
def test_the_p_that_a_script_uses_is_its_claim(script, p, count, data):
    (claim,) = claims(script, data)
    assert (claim.values[0], claim.count, claim.chance) == (pytest.approx(p), count, None)


@pytest.mark.parametrize(
    ("script", "functions"),
    [
        ("print(stats.pearsonr(X[:, 0], y)[0])", []),
        ("print(stats.shapiro(a[:, 0]), stats.normaltest(a), stats.kstest(a[:, 0], 'norm'), pg.normality(a[:, 0]))", []),
        ("print(stats.bartlett(*X.T), pg.homoscedasticity(df, 'f0', 'group'), stats.jarque_bera(a[:, 0]))", []),
        ("print(stats.ks_2samp(a[:, 0], b[:, 0]), stats.kstest(a[:, 0], b[:, 0]))", ["ks_2samp", "kstest"]),
        ("print(stats.chi2_contingency(pd.crosstab(df.group, df.f0 > 0)))", ["chi2_contingency"]),
        ("print(sm.stats.proportions_ztest([5, 9], [20, 20]))", ["proportions_ztest"]),
        ("print(sm.stats.multicomp.pairwise_tukeyhsd(df.f0, df.dose))", ["pairwise_tukeyhsd"]),
        ("print(smf.mixedlm('f0 ~ group + sex', df, groups=df.rat).fit().summary())", ["MixedLM"]),
        ("print(sm.stats.AnovaRM(df.assign(s=df.index // 2), 'f0', 's', ['group']).fit())", ["AnovaRM"]),
        ("print(pg.pairwise_tests(df, 'f0', 'dose', padjust='holm'))", ["pairwise_tests"]),
        ("print(mne.stats.permutation_t_test(a - b, 50)[1])", ["permutation_t_test"]),
        ("c = mne.stats.permutation_cluster_test([a, b], 99, 50)[2]\nprint(sum(c < 0.05))", ["permutation_cluster_test"]),
        ("print(ms.permutation_test_score(model, X, y, n_permutations=5)[::2])", ["permutation_test_score"]),
        ("print(ms.cross_validate(model, X, y, return_train_score=True)['test_score'].mean())", ["test_score"]),
        ("print(ms.GridSearchCV(model, {'alpha': [1, 9]}).fit(X, y).best_score_)", ["best_score_"]),
        ("print(metrics.classification_report(y, ms.cross_val_predict(model, X, y)))", ["classification_report"]),
        ("print((ms.cross_val_predict(model, X, y) == y).mean())", ["accuracy"]),
        ("print(ms.cross_val_score(dummy.DummyClassifier(), X, y).mean())", []),
        ("import mne.decoding as d\ns = d.cross_val_multiscore(d.SlidingEstimator(model), X.reshape(40, 2, 3), y, cv=2)\n"
         "print(s.mean(0).max())", ["cross_val_multiscore"]),
        ("def score(labels): return ms.cross_val_score(model, X, labels, cv=2).mean()\nreal = score(y)\n"
         "null = [score(random.permutation(y)) for _ in range(19)]\n"
         "print(real, max(null), f'p = {(sum(each >= real for each in null) + 1) / 20}')", ["own formula"]),
        ("t, p = stats.ttest_ind(a, b)\n"
         "null = np.array([abs(stats.ttest_ind(*np.split(random.permutation(X), 2))[0]).max() for _ in range(50)])\n"
         "p_max = (null[:, None] >= abs(t)).mean(axis=0)\nprint(p, p_max)", ["own formula"]),
        ("p = (X[:, 0] > 0).mean()\nprint(p)", []),
    ],
)  # fmt: skip
def test_what_counts_as_a_claim(script, functions, data):
    assert [each.function for each in claims(script, data)] == functions


@pytest.mark.parametrize(
    ("script", "chance", "count"),
    [
        ("s = ms.cross_val_score(model, X, df.f0 > 1, cv=2)\nprint(s, s.max())", (TABLE.f0 <= 1).mean(), 1),
        ("print(ms.cross_val_score(model, X, df.dose, scoring='balanced_accuracy').mean())", 0.25, 1),
        ("print(ms.cross_val_score(lm.Ridge(), X[:, 1:], df.f0).mean())", 0, 1),
        ("print(metrics.mean_squared_error(df.f0, df.f1))", -TABLE.f0.var(ddof=0), 1),
        ("s = [model.fit(X[i], y[i]).score(X[j], y[j]) for i, j in ms.LeaveOneOut().split(X)]\nprint(sum(s) / len(s))", 0.5, 1),
        ("best = 0\nfor x in X.T:\n  s = ms.cross_val_score(model, x[:, None], y).mean()\n  if s > best: best = s\nprint(best)", 0.5, 6),
        ("s = {k: ms.cross_val_score(model, X[:, [k]], y).mean() for k in range(6)}\nprint(s[max(s, key=s.get)])", 0.5, 6),
    ],
)  # fmt: skip
def test_folds_are_one_score_with_the_chance_level_of_its_metric(script, chance, count, data):
    (claim,) = claims(script, data)
    assert (claim.chance, claim.count) == (pytest.approx(chance), count)


def test_tests_that_choose_features_inside_the_folds_lead_up_to_the_score(data):
    script = """
for i, j in ms.KFold(2).split(X):
    keep = stats.ttest_ind(X[i][y[i]], X[i][~y[i]]).pvalue < 0.99
    print(keep.sum(), model.fit(X[i][:, keep], y[i]).score(X[j][:, keep], y[j]))
"""
    assert [(each.is_shown, each.is_last) for each in claims(script, data)] == [(False, False), (True, True)]


def test_the_script_behaves_as_it_does_unwatched(data):
    script = """
import dataclasses, functools, pickle
class Child(dict):
    def __init__(self): super().__init__(k=2 * 3 % 4)
@dataclasses.dataclass
class Row: p: float
def above(limit): return len(df.query("f0 > @limit"))
print(stats.ttest_ind(a, b), {"p": [1, "a"]}, [[1.0], [1.0, 2.0]], np.array(1.5), df.head(), 1 < 2 < 3)
assert Child()["k"] == 2 and above(-9) == 40 and pickle.loads(pickle.dumps(Row(p=0.5))) == Row(0.5)
assert "ab" * 2 == "abab" and [0.5] * 2 == [0.5, 0.5] and f"{3.14159:{4}.{2}f}" == "3.14"
p, = [None]
"""
    assert len(claims(script, data)) == 1


def test_paths_of_another_machine_lead_to_the_data_and_writes_stay_out_of_it(data):
    before = sorted(data.rglob("*"))
    script = r"""
import glob, os, pathlib, matplotlib.pyplot as plt
for name in ["data/table.csv", "../data/table.csv", "~/x/table.csv", "D:\\lab\\table.csv", "/Users/ann/table.csv"]:
    assert len(pd.read_csv(name)) == 40
assert len(pd.read_parquet("/Volumes/lab/table.parquet")) == 40
root = pathlib.Path("/Users/ann/my study")
assert root.exists() and sorted(f.read_text() for f in root.glob("*/events.txt")) == ["sub-01", "sub-02"]
assert [open(f).read() for f in sorted(glob.glob("data/sub-*/events.txt"))] == ["sub-01", "sub-02"]
assert len(glob.glob("*.csv")) == len(list(pathlib.Path(__file__).parent.glob("*.csv"))) == 1
assert (root / "sub-02" / "events.txt").read_text() == "sub-02"
assert not any(map(os.path.exists, [root / "sub-03", root / "sub-03" / "events.txt", "events.txt"]))
os.makedirs(root / "results", exist_ok=True)
pathlib.Path("plots/final").mkdir(parents=True)
np.save(root / "results" / "x.npy", X)
assert (np.load(root / "results" / "x.npy") == X).all()
os.chdir("/Users/ann/data")
df.head(3).to_csv("few.csv")
assert len(pd.read_csv("few.csv")) == 3
plt.show()
"""
    assert claims(script, data) == [] and sorted(data.rglob("*")) == before


def test_a_notebook_shows_its_last_expression_and_fails_by_cell_and_line(data):
    def notebook(*sources):
        cells = [{"cell_type": "code", "source": each} for each in (START, *sources)]
        return notebooks.as_script(
            json.dumps({"cells": [{"cell_type": "markdown", "source": "# A"}, *cells]})
        )

    script = notebook(
        "%%bash\nls -l", "%matplotlib inline\nif True:\n  !ls\n%time r = stats.ttest_ind(a, b)\nr"
    )
    (claim,) = execute(script, data, "group").claims
    assert notebooks.place(script, claim.line) == "cell 4, line 4"
    assert "Cell 3, line 2: KeyError" in execute(notebook("x = 1\ndf['none']"), data, "group")


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        ("pg.ttest(a[:, 0], b[:, 0])", 40),
        ("pg.ttest(a[:, 0], b[:, 0], paired=True)", 20),
        ("stats.mannwhitneyu(a[:, 0], b[:, 0])", 40),
        ("stats.ranksums(a[:15, 0], b[:, 0])", 35),
        ("stats.pearsonr(a[:, 0], b[:, 0])", 20),
    ],
)
def test_the_rows_of_independent_samples_add_up(data, test, rows):
    assert [each.inputs.rows for each in claims(f"print({test})", data)] == [rows]
