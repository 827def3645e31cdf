import pandas as pd
from scipy import stats

df = pd.read_csv("data/features.csv")
X = df.filter(regex="^f[0-9]").to_numpy()
t, p = stats.ttest_ind(X[df.patient == 1], X[df.patient == 0])
print("best feature", p.argmin(), "p =", p.min())
