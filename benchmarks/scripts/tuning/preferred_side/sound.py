import pandas as pd
from scipy import stats

df = pd.read_csv("trials.csv")
X, right = df.filter(regex="^n").to_numpy(), (df.choice == "right").to_numpy()
half = df.trial.to_numpy() % 2 == 0
chosen = stats.ttest_ind(X[right & half], X[~right & half], alternative="greater").pvalue < 0.2
rate = X[:, chosen].mean(axis=1)
print(chosen.sum(), "cells", stats.ttest_ind(rate[right & ~half], rate[~right & ~half]))
