import mne
import pandas as pd
from scipy import stats

df = pd.read_csv("power.csv").sort_values("subject")
rest, task = (g.filter(like="ch").to_numpy() for _, g in df.groupby("condition"))
t = mne.stats.ttest_1samp_no_p(task - rest)
pvals = 2 * stats.t.sf(abs(t), len(rest) - 1)
print("significant at", [i for i, p in enumerate(pvals) if p < 0.05])
