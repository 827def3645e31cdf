"""Learns from examples which label a wording has: TF-IDF of words and word pairs, under a linear SVM."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from nissl.recipes.reading.language.words import SILENT, cleaned, words_of


class Classifier:
    """Fitted when it is made, which takes a fraction of a second. It needs two labels or more."""

    def __init__(self, examples: Mapping[str, Sequence[str]]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.svm import LinearSVC

        texts = [text for own in examples.values() for text in own]
        labels = [label for label, own in examples.items() for _ in own]
        self._words = TfidfVectorizer(analyzer=_features, sublinear_tf=True)
        self._model = LinearSVC(class_weight="balanced", random_state=0)
        self._model.fit(self._words.fit_transform(texts), labels)

    def scores(self, text: str) -> dict[str, float]:
        """Return each label's margin, the best first. Above 0 it fits, and at -1 it plainly does not."""
        margins = self._model.decision_function(self._words.transform([text]))[0]
        margins = margins if margins.ndim else [-margins, margins]
        scored = zip(map(str, self._model.classes_), map(float, margins), strict=True)
        return dict(sorted(scored, key=lambda each: -each[1]))


def examples_in(file: Path) -> dict[str, list[str]]:
    """Return the lines of a file under their [label]. Lines that start with # are comments."""
    found: dict[str, list[str]] = {}
    for line in map(str.strip, file.read_text(encoding="utf-8").splitlines()):
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            own = found.setdefault(heading[1], [])
        elif line and not line.startswith("#"):
            own.append(line)
    return found


@lru_cache(maxsize=16384)
def _features(text: str) -> list[str]:
    said = [each for each in words_of(cleaned(text).casefold()) if each.text not in SILENT]
    keys = ["0" if each.number is not None else each.key for each in said]
    classes = [each.cue or key for each, key in zip(said, keys, strict=True)]
    pairs = {f"{one} {other}" for own in (keys, classes) for one, other in pairwise(["^", *own])}
    return [*keys, *(each.cue for each in said if each.cue), *sorted(pairs)]
