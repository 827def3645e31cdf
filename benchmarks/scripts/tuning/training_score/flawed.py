import pandas as pd
from sklearn import svm

df = pd.read_csv("features.csv")
X, y = df.filter(regex="^f[0-9]").to_numpy(), df.patient.to_numpy()
model = svm.SVC(kernel="linear").fit(X, y)
print("accuracy", model.score(X, y))
