"""Learns labels from examples: TF-IDF of their features under a linear SVM, whose weights are cached."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

from platformdirs import user_cache_path

from nissl.files.atomic import write_atomically
from nissl.recipes.reading.language.words import SILENT, cleaned, words_of

Examples = Iterable[tuple[list[str], str]]
_MOST_CACHED = 100


class Classifier:
    """Scores features for each label. `source` is all that the `examples` depend on, by which a fit is found again."""

    def __init__(self, source: str, examples: Callable[[], Examples], **settings: Any) -> None:
        import numpy as np

        digest = hashlib.sha256(_own_code() + source.encode()).hexdigest()[:32]
        file = user_cache_path("nissl") / "wordings" / f"{digest}.npz"
        try:
            fitted = dict(np.load(file))
        except (OSError, ValueError, EOFError, BadZipFile):
            fitted = _fit(examples(), settings)
            np.savez(stored := BytesIO(), **fitted)
            _keep(file, stored.getvalue())
        self._labels, features = json.loads(fitted["names"].tobytes())
        self._places = {each: at for at, each in enumerate(features)}
        self._rarity, self._weights, self._bias = fitted["rarity"], fitted["weights"], fitted["bias"]

    @classmethod
    def of_wordings(cls, examples: Mapping[str, Sequence[str]]) -> Self:
        """Return a classifier of whole texts, by their words and pairs of words. It needs two labels or more."""

        def featured() -> Examples:
            return ((_features(text), label) for label, own in examples.items() for text in own)

        return cls(json.dumps(examples), featured, class_weight="balanced")

    def scores(self, text: str) -> dict[str, float]:
        """Return each label's margin for a text, the best first. Above 0 it fits, and at -1 it plainly does not."""
        return self.scores_of(_features(text))

    def scores_of(self, features: Sequence[str]) -> dict[str, float]:
        counts = Counter(self._places[each] for each in features if each in self._places)
        values = self._rarity[list(counts)] * [1 + math.log(each) for each in counts.values()]
        margins = values / (math.hypot(*values) or 1) @ self._weights[list(counts)] + self._bias
        margins = margins if len(margins) > 1 else [-margins[0], margins[0]]
        return dict(sorted(zip(self._labels, map(float, margins), strict=True), key=lambda each: -each[1]))


def examples_in(file: Path) -> dict[str, list[str]]:
    """Return the lines of a file under their [label]. Lines that start with # are comments."""
    found: dict[str, list[str]] = {}
    for line in map(str.strip, file.read_text(encoding="utf-8").splitlines()):
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            own = found.setdefault(heading[1], [])
        elif line and not line.startswith("#"):
            own.append(line)
    return found


def _fit(examples: Examples, settings: Mapping[str, Any]) -> dict[str, Any]:
    import numpy as np
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    features, labels = zip(*examples, strict=True)
    counting = TfidfVectorizer(analyzer=list, sublinear_tf=True, min_df=settings.get("least", 1))
    model = LinearSVC(
        C=settings.get("C", 1), class_weight=settings.get("class_weight"), tol=0.01, random_state=0
    )
    model.fit(counting.fit_transform(features), labels)
    names = json.dumps([model.classes_.tolist(), counting.get_feature_names_out().tolist()]).encode()
    weights = model.coef_.T.astype("float32")
    return {
        "names": np.frombuffer(names, "uint8"),
        "rarity": counting.idf_,
        "weights": weights,
        "bias": model.intercept_,
    }


def _keep(file: Path, content: bytes) -> None:
    """Cache a fit if possible. A home that cannot be written to only makes each start slower."""
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content)
        for oldest in sorted(file.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_MOST_CACHED]:
            oldest.unlink()


@cache
def _own_code() -> bytes:
    """Return what decides the features: this package's modules and its vocabulary."""
    return b"".join(each.read_bytes() for each in sorted(Path(__file__).parent.glob("*.*")))


@lru_cache(maxsize=16384)
def _features(text: str) -> list[str]:
    said = [each for each in words_of(cleaned(text).casefold()) if each.text not in SILENT]
    keys = ["0" if each.number is not None else each.key for each in said]
    classes = [each.cue or key for each, key in zip(said, keys, strict=True)]
    pairs = {f"{one} {other}" for own in (keys, classes) for one, other in pairwise(["^", *own])}
    return [*keys, *(each.cue for each in said if each.cue), *sorted(pairs)]
