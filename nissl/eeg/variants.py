"""The choices in measuring EEG that could have gone another way."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.data.signals import cleaning
from nissl.eeg.methods import Preprocessing, milliseconds
from nissl.errors import InputError
from nissl.study.measured import Choice

REFERENCE, REJECTION, WINDOW = "reference", "rejection threshold", "window"
STRICT_RATIO = 3
_SHIFT = 0.2

Window = tuple[float, float]


class Treatment(NamedTuple):
    """How the cleaning differs from the main analysis's."""

    has_other_reference: bool = False
    is_strict: bool = False

    @classmethod
    def of(cls, options: Mapping[str, str]) -> "Treatment":
        return cls(REFERENCE in options, REJECTION in options)

    @property
    def ratio(self) -> float:
        return STRICT_RATIO if self.is_strict else cleaning.ARTEFACT_RATIO

    def kept(self, swing: Floats, seconds: float) -> NDArray[np.intp]:
        """Return the epochs to keep. Too few are an error in the main analysis, and in a variant none."""
        try:
            return cleaning.free_of_artefacts(swing, seconds, self.ratio)
        except InputError:
            if self == MAIN:
                raise
            return np.zeros(0, np.intp)


MAIN = Treatment()


def cleaning_choices(asked: Preprocessing, is_costly: bool = False) -> list[Choice]:
    """Return the reference, where there can be another, and the threshold for artefacts."""
    references = ["the average reference", "the recorded reference"][:: 1 if asked.average else -1]
    usual, strict = (f"rejection at {ratio} times the median swing" for ratio in (MAIN.ratio, STRICT_RATIO))
    reference = Choice(REFERENCE, references[0], (references[1],), is_costly)
    rejection = Choice(REJECTION, usual, (strict,), is_costly)
    return [reference, rejection] if asked.can_average else [rejection]


def windows(main: Window, limits: Window) -> dict[str, Window]:
    """Return by name a window, then the same moved by a fifth of its length each way, and cut at the `limits`.

    >>> list(windows((0.25, 0.5), (0, 0.52)))
    ['a window of 250 to 500 ms', 'a window of 200 to 450 ms', 'a window of 300 to 520 ms']
    """
    step = _SHIFT * (main[1] - main[0])
    moved = (np.add(main, by).round(3).clip(*limits).tolist() for by in (-step, step))
    every = [main, *((start, stop) for start, stop in moved)]
    return {f"a window of {milliseconds(start, stop)}": (start, stop) for start, stop in every}


def choice_among(name: str, options: Mapping[str, object], is_costly: bool = False) -> list[Choice]:
    """Return the choice whose main option is the first of these, or none if that is the only one."""
    main, *others = options
    return [Choice(name, main, tuple(others), is_costly)] if others else []
