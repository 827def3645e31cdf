"""A long table with pandas, with the mouse as the unit."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

MEASURES = ["amplitude_pA", "decay_ms"]


def read(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "events.csv", engine="pyarrow")


def compare_groups(data: Path) -> dict[str, float]:
    cells = read(data).groupby(["genotype", "mouse", "cell"])["amplitude_pA"].mean()
    mice = cells.groupby(["genotype", "mouse"]).mean()
    test = stats.ttest_ind(mice["KO"], mice["WT"], equal_var=False)
    plt.plot(mice.index.get_level_values("genotype"), mice, "o")
    plt.title(f"p = {test.pvalue:.2g}")
    plt.savefig("groups.png")
    return {"difference": mice["KO"].mean() - mice["WT"].mean()}


def association(data: Path) -> dict[str, float]:
    events = read(data)
    x, y = (events[MEASURES] - events.groupby("mouse")[MEASURES].transform("mean")).to_numpy().T
    sums = pd.DataFrame({"xy": x * y, "xx": x * x, "yy": y * y}).groupby(events["mouse"]).sum()
    r, without = (each["xy"] / np.sqrt(each["xx"] * each["yy"]) for each in (sums.sum(), sums.sum() - sums))
    test = stats.ttest_1samp(len(sums) * np.arctanh(r) - (len(sums) - 1) * np.arctanh(without), 0)
    plt.hexbin(x, y)
    plt.title(f"p = {test.pvalue:.2g}")
    plt.savefig("association.png")
    return {"r": r}


def classify_rows(data: Path) -> dict[str, float]:
    from joblib import Parallel, delayed
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    events, random = read(data), np.random.default_rng(0)
    rows, mouse = events[MEASURES].to_numpy(), pd.factorize(events["mouse"])[0]
    mutant = events["genotype"].eq("KO").groupby(mouse).first().to_numpy()
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-3))

    def score(labels: np.ndarray) -> float:
        held = (np.isin(mouse, test) for _, test in StratifiedKFold().split(labels, labels))
        folds = [(np.flatnonzero(~each), np.flatnonzero(each)) for each in held]
        hits = cross_val_predict(model, rows, labels[mouse], cv=folds) == labels[mouse]
        return float(pd.Series(hits).groupby(mouse).mean().groupby(labels).mean().mean())

    labellings = [mutant, *(random.permutation(mutant) for _ in range(100))]
    accuracy, *null = Parallel(-1)(map(delayed(score), labellings))
    plt.hist(null)
    plt.axvline(accuracy)
    plt.savefig("null.png")
    return {"balanced_accuracy": accuracy}
