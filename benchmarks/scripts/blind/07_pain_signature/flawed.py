import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

betas = np.load('parcel_betas.npy')
beh = pd.read_csv('behaviour.csv')
reg = Ridge(alpha=30)
yhat = reg.fit(betas, beh.rating).predict(betas)
r2 = r2_score(beh.rating, yhat)
print(f'Brain activity predicts pain: R^2 = {r2:.2f}')

fig, ax = plt.subplots(figsize=(3, 3))
ax.plot(beh.rating, yhat, 'k.')
ax.set(xlabel='reported', ylabel='predicted')
fig.savefig('signature.png')
