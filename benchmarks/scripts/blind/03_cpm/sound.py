import numpy as np
from scipy.io import loadmat
from scipy.stats import zscore
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

def pick_edges(E, score, n=25):
    r = zscore(E).T @ zscore(score) / len(score)
    return np.argsort(r)[-n:]

def main():
    m = loadmat('connectomes.mat', squeeze_me=True)
    E, iq = m['edges'], m['iq']
    pred = np.zeros(len(iq))
    for tr, te in KFold(10, shuffle=True, random_state=3).split(E):
        mask = pick_edges(E[tr], iq[tr])
        strength = E[:, mask].sum(1, keepdims=True)
        pred[te] = LinearRegression().fit(strength[tr], iq[tr]).predict(strength[te])
    return r2_score(iq, pred)

if __name__ == '__main__':
    r2 = main()
    print('CPM cross-validated R2: %.3f' % r2)
