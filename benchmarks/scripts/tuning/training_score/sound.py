import pandas as pd
from sklearn import model_selection, svm

df = pd.read_csv("features.csv")
X, y = df.filter(regex="^f[0-9]").to_numpy(), df.patient.to_numpy()
train, test, y_train, y_test = model_selection.train_test_split(X, y, stratify=y, random_state=0)
search = model_selection.GridSearchCV(svm.SVC(), {"C": [0.1, 1, 10]}, cv=3).fit(train, y_train)
print("best", search.best_score_, "train", search.score(train, y_train))
print("test", search.score(test, y_test))
