import pandas as pd
import statsmodels.api as sm
from statsmodels.formula.api import ols

h = pd.read_excel('histology.xlsx')
print(pd.crosstab(h.age, h.drug))
lm = ols('plaque_area ~ C(drug)', data=h).fit()
table = sm.stats.anova_lm(lm, typ=2)
print(table)
print('drug: p =', table.loc['C(drug)', 'PR(>F)'])
