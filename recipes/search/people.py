"""A search on the resting EEG of a cohort."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import signal

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.data.dataset import Dataset
from nissl.designs import verdicts
from nissl.eeg import spectra
from nissl.eeg.cohort import Cohort
from nissl.eeg.covariances import band_covariances, tangent_features
from nissl.eeg.measuring import resting_spectra
from nissl.errors import InputError
from nissl.model_cache import EEG, Embedding, cards, embed
from nissl.phrases import counted, listed
from nissl.recipes.search.study import cautions_for
from nissl.stats import MIN_PER_CLASS, shuffled_null
from nissl.stats.prediction.search import View

_EXPORTED_EPOCHS = 64


def cautions(data: Dataset, cohort: Cohort) -> dict[str, list[str]]:
    return cautions_for(data, _slowest(cohort), len(cohort.picks))


class People:
    modality = "eeg"

    def __init__(self, data: Dataset, cohort: Cohort, permutations: int) -> None:
        self._spectra = resting_spectra(cohort)
        self._cohort = cohort = self._spectra.cohort
        self._tangents: dict[bytes, Floats] = {}
        self.groups = cohort.people.require(MIN_PER_CLASS, groups=2)
        self.null = shuffled_null(len(self.groups.labels), permutations)
        self.covariates: pd.DataFrame | None = cohort.adjustment()
        self.cautions = cautions(data, cohort)
        self.signal = "Resting EEG" if cohort.picks == cohort.channels else f"Resting EEG at {cohort.sites}"
        adjusted = (
            f", and {listed(cohort.covariates)} regressed out within folds" if cohort.covariates else ""
        )
        self.method = f"Whole people were held out{adjusted}."

    def reference(self, train: Rows) -> list[View]:
        power = np.log(self._spectra.band_power(relative=True)).reshape(len(self.groups.labels), -1)
        if train.tobytes() not in self._tangents:
            self._tangents[train.tobytes()] = tangent_features(self._covariances, train)
        tangents = self._tangents[train.tobytes()]
        return [[power], [tangents], [power, tangents]]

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
        own = [self._cohort.recordings[subject] for subject in self.groups.group.index]
        eeg = EEG([each for recordings in own for each in recordings], self._cohort.picks, window_seconds)
        found = embed(model, eeg, seconds=seconds, untrained=untrained, on_progress=on_progress)
        shares = np.repeat(np.eye(len(own)), list(map(len, own)), axis=1) * found.windows
        if lost := int(np.sum(~shares.any(axis=1))):
            # Scores are compared on the same people, and who is missing could give the group away.
            raise InputError(
                f"{cards.find(model).title} cannot use the recordings of {counted(lost, 'person')}: "
                f"{listed(dict.fromkeys(found.problems.values()), most=2)}."
            )
        shares /= shares.sum(axis=1, keepdims=True)
        assert found.spread is not None
        values, spread = (
            np.tensordot(shares, np.nan_to_num(each), 1) for each in (found.values, found.spread)
        )
        return replace(found, values=values.astype(np.float32), spread=spread.astype(np.float32))

    def raw(self) -> Iterator[dict[str, NDArray[Any]]]:
        rate, channels = _slowest(self._cohort), np.array(self._cohort.picks)
        for own in self._epochs():
            # At one rate, which could otherwise give a site away.
            epochs = np.concatenate(
                [
                    signal.resample(_spread_out(each), round(rate * spectra.EPOCH_SECONDS), axis=-1)
                    for each in own
                ]
            )
            yield {
                "epochs": _spread_out(epochs).astype(np.float32),
                "rate": np.array(rate),
                "channels": channels,
            }

    def report(self) -> None:
        output.method(
            "measure",
            "The reference's features were the logarithm of relative power in each band and channel, each band's "
            "covariance between channels (Hann-tapered epochs, as a share of all bands' power) in the tangent space at "
            "the training people's mean, or both.",
            cites=["barachant2012"],
            software=["pyriemann"],
        )
        verdicts.report_confounds(self._cohort.metadata(), self.groups, self._cohort.covariates)

    @cached_property
    def _covariances(self) -> Floats:
        found = []
        for done, own in enumerate(self._epochs()):
            output.progress(done / len(self.groups.labels), "Measuring covariances")
            each = np.ma.masked_invalid(
                [band_covariances(epochs, self._cohort.bands.values()) for epochs in own]
            )
            found.append(np.ma.filled(np.ma.average(each, axis=0, weights=list(map(len, own))), np.nan))
        return np.array(found)

    def _epochs(self) -> Iterator[list[Floats]]:
        """Yield each person's clean epochs, by recording. The unusable recordings have been reported."""
        cohort = self._cohort
        picks = [cohort.channels.index(name) for name in cohort.picks]
        for subject in self.groups.group.index:
            own = []
            for recording in cohort.recordings[subject]:
                with suppress(InputError):
                    own.append(
                        spectra.clean_epochs(recording.load(), cohort.channels, cohort.clean)[:, picks]
                    )
            yield own


def _slowest(cohort: Cohort) -> float:
    used = [each for subject in cohort.people.group.index for each in cohort.recordings[subject]]
    return min((each.header.rate for each in used if each.header.rate), default=0)


def _spread_out(epochs: Floats) -> Floats:
    return epochs.take(np.unique(np.linspace(0, len(epochs) - 1, _EXPORTED_EPOCHS).round().astype(int)), 0)
