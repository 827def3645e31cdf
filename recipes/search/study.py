"""What a search needs to know of its units, be they people or trials."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Rows
from nissl.data.dataset import Dataset
from nissl.model_cache import Embedding, cards
from nissl.selection.rows import Selection
from nissl.stats import Null
from nissl.stats.prediction.search import View


class SearchStudy(Protocol):
    """`signal` names what is classified and `method` what was held out, for the answer."""

    modality: str
    groups: Selection
    signal: str
    method: str
    null: Null
    covariates: pd.DataFrame | None
    cautions: dict[str, list[str]]

    def reference(self, train: Rows) -> list[View]:
        """Return the classical features, as alternatives. The last has them all."""

    def embed(
        self,
        model: str,
        train: Rows,
        labels: Rows,
        window_seconds: float | None,
        seconds: float,
        untrained: bool,
        on_progress: Callable[[float], None],
    ) -> Embedding:
        """Return one row per unit."""

    def raw(self) -> Iterator[dict[str, NDArray[Any]]]:
        """Return each unit's signal and nothing else, for feature code that must not know the labels."""

    def report(self) -> None:
        """Record the classical features, and say what was left out and what else could explain a score."""


def cautions_for(data: Dataset, rate: float = 0, channels: int = 0) -> dict[str, list[str]]:
    identifiers = f"{data.path.name} {json.dumps(data.about, default=str)}"
    return {
        name: cards.cautions(card, identifiers=identifiers, rate=rate, channels=channels)
        for name, card in cards.CARDS.items()
    }
