import mne
import pandas as pd

df = pd.read_csv("power.csv").sort_values("subject")
rest, task = (g.filter(like="ch").to_numpy() for _, g in df.groupby("condition"))
t, clusters, pv, h0 = mne.stats.permutation_cluster_1samp_test(task - rest, n_permutations=200, seed=1)
print([c for c, p in zip(clusters, pv, strict=True) if p < 0.05])
