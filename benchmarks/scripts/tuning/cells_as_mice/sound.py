import matplotlib.pyplot as plt
import pandas as pd
from scipy import stats

df = pd.read_csv("/Users/ann/Desktop/patch/cells.csv")
print("normal?", stats.shapiro(df.rate**4))
mice = df.groupby(["mouse", "genotype"], as_index=False).rate.mean()
ko, wt = (g.rate for _, g in mice.groupby("genotype"))
print(stats.ttest_ind(ko, wt), stats.mannwhitneyu(ko, wt), stats.levene(ko, wt))
mice.to_csv("/Users/ann/Desktop/patch/out/mice.csv")
