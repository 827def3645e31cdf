import pandas as pd
import statsmodels.api as sm
from scipy.io import loadmat

S = loadmat('striatum_mua.mat')
trials = pd.DataFrame({k: S[k].flatten() for k in ['rate', 'value', 'speed']})
design = sm.add_constant(trials[['value', 'speed']])
out = sm.OLS(trials['rate'], design).fit()
print(out.summary().tables[1])
print('value coding' if out.pvalues['value'] < 0.05 else 'no value coding', '(p = %.3g)' % out.pvalues['value'])
