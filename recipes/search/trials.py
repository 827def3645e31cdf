"""A search on the trials of one session."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl import output
from nissl.arrays import Rows
from nissl.data.dataset import Dataset
from nissl.designs import verdicts
from nissl.model_cache import Embedding, SpikeWindows, embed
from nissl.phrases import counted
from nissl.recipes.search.study import cautions_for
from nissl.spikes.aligned import Aligned
from nissl.stats import MIN_PER_CLASS, sequence_null
from nissl.stats.prediction.search import View

_PARTS = 4


class TrialSearch:
    modality = "spikes"
    covariates: pd.DataFrame | None = None

    def __init__(self, data: Dataset, aligned: Aligned, permutations: int) -> None:
        self._aligned, self._windows = aligned, SpikeWindows.of(aligned)
        self.groups = aligned.trials.require(MIN_PER_CLASS, groups=2)
        self.null = sequence_null(self.groups.labels, permutations)
        self.cautions = cautions_for(data)
        self.signal = f"The activity of {counted(len(aligned.spikes.times), 'unit')}"
        self.method = f"The window runs {aligned.window}. Whole trials were held out, in this one session."
        counts = self._windows.counts(self._windows.seconds / _PARTS)
        # The square root evens out the variance of counts, which grows with their mean.
        self._whole, self._parts = np.sqrt(counts.sum(axis=1)), np.sqrt(counts).reshape(len(counts), -1)

    def reference(self, train: Rows) -> list[View]:
        return [[self._whole], [self._whole, self._parts]]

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
        options: dict[str, Any] = {"seconds": seconds, "untrained": untrained, "on_progress": on_progress}
        return embed(model, self._windows, train=train, labels=labels, **options)

    def raw(self) -> Iterator[dict[str, NDArray[Any]]]:
        for trial in self._windows.trains:
            units = np.repeat(np.arange(len(trial)), list(map(len, trial)))
            shape = {"unit_count": np.array(len(trial)), "seconds": np.array(self._windows.seconds)}
            yield {"times": np.concatenate(trial), "units": units, **shape}

    def report(self) -> None:
        output.method(
            "measure",
            f"The reference's features were the square roots of each unit's spike count in the first "
            f"{self._windows.seconds:.3g} s of the window, alone or with those in its {_PARTS} equal parts.",
        )
        verdicts.report_null(self.null, self.groups.target)
        self._aligned.report()
        if (typical := np.median(self._aligned.stops - self._aligned.starts)) > 1.02 * self._windows.seconds:
            output.caveat(
                f"Every window was cut to the shortest, {self._windows.seconds:.3g} s of typically {typical:.3g} s, "
                "so that its length gives nothing away."
            )
        verdicts.report_confounds(self._aligned.metadata(), self.groups)
