import pandas as pd
import pingouin as pg

dat = pd.read_csv("stroop_all.csv", sep=";").query("Correct == 1 and 200 < RT < 2000")
dat = dat.groupby(["Subj", "Group"])["RT"].median().reset_index()
res = pg.ttest(dat.loc[dat.Group == "ADHD", "RT"], dat.loc[dat.Group == "TD", "RT"])
print(dat.groupby("Group").RT.describe())
print(res.to_string())
