import numpy as np
import pandas as pd
from sklearn import metrics, model_selection
from sklearn.neighbors import KNeighborsClassifier

df = pd.read_csv("C:\\study\\epochs.csv").merge(pd.read_csv("C:\\study\\participants.csv"))
X, y = df.filter(regex="^f").to_numpy(), df.group.to_numpy()
folds = model_selection.GroupKFold(4).split(X, y, df.subject)
scores = []
for train, test in folds:
    model = KNeighborsClassifier(3).fit(X[train], y[train])
    scores.append(metrics.accuracy_score(y[test], model.predict(X[test])))
    print(f"train {model.score(X[train], y[train]):.2f}, test {scores[-1]:.2f}")
print(f"accuracy {100 * np.mean(scores):.1f}%")
