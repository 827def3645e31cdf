"""Finds the scores in what scikit-learn and MNE hand back, their chance levels, and how rows were split."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, check_scoring
from sklearn.utils.multiclass import type_of_target

from nissl.placebo.outside import inputs, returned
from nissl.placebo.outside.claims import Inputs

Metric = Callable[[Any, Any], float]
_LOWER_IS_BETTER = re.compile(r"error|loss|deviance")


class Scored(NamedTuple):
    """`values` has folds along its first axis. `holder` is what the script got, if that is something else."""

    values: Any
    labels: Any
    features: Any
    scoring: Any = None
    """An estimator's scoring, or a metric that was given `guesses`."""
    guesses: Any = None
    is_measured: bool = False
    name: str = ""
    sign: int = 1
    candidates: int = 1
    is_on_training_rows: bool = False
    holder: Any = None


@dataclass
class Models:
    """What each estimator was fitted to, and what was last predicted."""

    _fitted: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    _predicted: tuple[Any, Any] | None = None

    def scores_in(self, function: Any, given: Mapping[str, Any], result: Any) -> Iterator[Scored]:
        owner, name = getattr(function, "__self__", None), function.__name__
        estimator = given.get("estimator", owner)
        features, labels = given.get("X"), given.get("y")
        if isinstance(estimator, DummyClassifier | DummyRegressor):
            self._predicted = None
        elif isinstance(estimator, BaseEstimator) and features is not None:
            if name.startswith("fit"):
                self._fitted[id(estimator)] = estimator, features
            elif re.search("predict|decision", name):
                self._predicted = owner, features
            if labels is not None:
                yield from self._of_estimator(function, estimator, given, result)
        elif function.__module__.startswith("sklearn.metrics") and len(given) > 1:
            (first, labels), (_, guesses), *options = given.items()
            if not first.startswith(("y_true", "y1")):
                return
            if name == "classification_report":
                yield self.of_guesses(labels, guesses)._replace(holder=result)
            elif isinstance(result, float):
                sign = -1 if _LOWER_IS_BETTER.search(name) else 1
                metric = partial(function, **{key: each for key, each in options if key != "sample_weight"})
                is_measured = "regression" in function.__module__
                scored = self.of_guesses(labels, guesses, result)
                yield scored._replace(scoring=metric, sign=sign, is_measured=is_measured)

    @property
    def has_predicted(self) -> bool:
        return self._predicted is not None

    def of_guesses(self, labels: Any, guesses: Any, value: float | None = None) -> Scored:
        estimator, features = self._predicted or (None, None)
        return Scored(
            float(np.mean(np.asarray(labels) == np.asarray(guesses))) if value is None else value,
            np.array(labels),
            features,
            accuracy_score,
            np.array(guesses),
            is_on_training_rows=self._was_fitted_to(estimator, features),
        )

    def _of_estimator(
        self, function: Any, model: Any, given: Mapping[str, Any], result: Any
    ) -> Iterator[Scored]:
        labels, scoring = np.array(given["y"]), given.get("scoring", getattr(model, "scoring", None))
        is_measured = not is_classifier(getattr(model, "base_estimator", model)) and (
            type_of_target(labels).startswith("continuous") or len(np.unique(labels)) > 10
        )
        scored = Scored(None, labels, given["X"], scoring, is_measured=is_measured)
        names = returned.returned_names(function)
        if function.__name__ == "score":
            yield scored._replace(
                values=np.asarray(result)[None] if np.ndim(result) else result,
                is_on_training_rows=self._was_fitted_to(model, given["X"]),
            )
        elif result is model and hasattr(model, "best_score_"):
            tried = len(model.cv_results_["params"])
            scoring = _among(scoring, model.refit)
            yield scored._replace(
                values=model.best_score_, scoring=scoring, name="best_score_", candidates=tried
            )
        elif result is model and hasattr(model, "oob_score_"):
            yield scored._replace(values=model.oob_score_, name="oob_score_")
        elif isinstance(result, dict):
            for key in (key for key in result if key.startswith("test_")):
                yield scored._replace(values=result[key], scoring=_among(scoring, key[5:]), name=key)
        elif isinstance(result, np.ndarray) and names[:1] == ("scores",):
            yield scored._replace(values=result)

    def _was_fitted_to(self, estimator: Any, features: Any) -> bool:
        if id(estimator) not in self._fitted or features is None:
            return False
        fitted = self._fitted[id(estimator)][1]
        if fitted is features:
            return True
        return np.shape(fitted) == np.shape(features) and np.array_equal(fitted, features)


def chance(calls: list[Scored]) -> float:
    """Return the best score that blind guesses get, over the rows of all the calls, which may be folds."""
    last, random = calls[-1], np.random.default_rng(0)
    labels = _pooled([each.labels for each in calls])
    found = []
    if last.guesses is None:
        blind = np.zeros((len(labels), 1))
        dummies = [DummyRegressor(), DummyRegressor(strategy="median")] if last.is_measured else []
        dummies = dummies or [
            DummyClassifier(strategy="constant", constant=[each]) for each in np.unique(labels)
        ]
        for dummy in dummies[:20]:
            with suppress(ValueError, TypeError, AttributeError):
                found.append(check_scoring(dummy, last.scoring)(dummy.fit(blind, labels), blind, labels))
    else:
        guesses = _pooled([each.guesses for each in calls])
        usual = [labels.mean(axis=0)] if last.is_measured else list(np.unique(labels)[:20])
        with suppress(ValueError, TypeError):
            shuffled = [last.scoring(labels, random.permutation(guesses)) for _ in range(20)]
            found.append(last.sign * np.mean(shuffled))
        for guess in usual:
            with suppress(ValueError, TypeError):
                found.append(last.sign * last.scoring(labels, np.broadcast_to(guess, labels.shape)))
    return float(max((each for each in found if np.isfinite(each)), default=np.nan))


def inputs_of(calls: list[Scored]) -> Inputs:
    first = calls[0]
    found = inputs.of_score(first.features, first.labels, first.is_measured)
    return found.model_copy(
        update={"digest": found.digest ^ inputs.digest(_pooled([each.labels for each in calls])) * 3}
    )


def split_in(function: Any, given: Mapping[str, Any]) -> tuple[int, bool] | None:
    """Return how many rows a call splits, and whether by group. None if it splits nothing."""
    owner = getattr(function, "__self__", None)
    if hasattr(owner, "get_n_splits") and function.__name__ == "split":
        splitter = owner
    elif "cv" in returned.parameters(function) or (hasattr(owner, "cv") and function.__name__ == "fit"):
        splitter = given.get("cv", getattr(owner, "cv", None))
    elif "test_size" in returned.parameters(function):
        splitter = None
    else:
        return None
    rows = given.get("X", given.get("arrays"))
    is_plain = splitter is None or isinstance(splitter, int) or hasattr(splitter, "get_n_splits")
    if rows is None or not is_plain:
        return None
    return np.shape(rows)[0], "Group" in type(splitter).__name__


def _among(scoring: Any, name: Any) -> Any:
    return (
        scoring[name] if isinstance(scoring, dict) else name if isinstance(scoring, list | tuple) else scoring
    )


def _pooled(parts: list[NDArray[Any]]) -> NDArray[Any]:
    alike = [each for each in parts if each.shape[1:] == parts[0].shape[1:]]
    return np.concatenate(alike)[:100_000]
