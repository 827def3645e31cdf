import numpy as np
from scipy.stats import ttest_1samp, ttest_rel

subs = ['sub%02d' % i for i in range(1, 21)]
plus = np.stack([np.load(f'{s}_CSplus.npy').ravel() for s in subs])
minus = np.stack([np.load(f'{s}_CSminus.npy').ravel() for s in subs])
con = (plus - minus).mean(0)
roi = np.argsort(con)[-25:]   # functional ROI
res = ttest_rel(plus[:, roi].mean(1), minus[:, roi].mean(1))
print('CS+ vs CS- in ROI:', res)
