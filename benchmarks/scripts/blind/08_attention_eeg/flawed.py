import numpy as np
import mne
import scipy.stats

mne.set_log_level('WARNING')
raw = mne.io.read_raw_fif('attn_raw.fif', preload=True).filter(0.5, 30)
events, event_id = mne.events_from_annotations(raw)
ep = mne.Epochs(raw, events, event_id, tmin=-0.2, tmax=0.7, preload=True).crop(0, None)
A, B = (ep[c].get_data(picks=['Cz', 'CPz', 'Pz']).mean(1) for c in ('attended', 'ignored'))
pvals = scipy.stats.ttest_ind(A, B, axis=0).pvalue
sig = ep.times[pvals < .05]
print('smallest p:', pvals.min())
if len(sig):
    print('attention effect at (ms):', np.round(np.array(sig) * 1000))
else:
    print('no attention effect')
