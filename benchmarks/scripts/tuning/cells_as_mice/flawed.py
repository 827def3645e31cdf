import matplotlib.pyplot as plt
import pandas as pd
from scipy import stats

df = pd.read_csv("/Users/ann/Desktop/patch/cells.csv")
print("normal?", stats.shapiro(df.rate**4))
ko, wt = (g.rate for _, g in df.groupby("genotype"))
t, p = stats.ttest_ind(ko, wt)
plt.title(f"p = {p:.3g}")
plt.savefig("figures/rates.png")
plt.show()
