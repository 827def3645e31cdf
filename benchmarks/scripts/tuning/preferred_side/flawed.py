import pandas as pd
from scipy import stats

df = pd.read_csv("trials.csv")
X, right = df.filter(regex="^n").to_numpy(), (df.choice == "right").to_numpy()
chosen = stats.ttest_ind(X[right], X[~right], alternative="greater").pvalue < 0.2
rate = X[:, chosen].mean(axis=1)
print(chosen.sum(), "cells", stats.ttest_ind(rate[right], rate[~right]))
