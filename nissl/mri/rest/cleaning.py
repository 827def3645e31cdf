"""Removing drift, fast noise and confounds from BOLD series, as nilearn's `signal.clean` does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import signal

from nissl.arrays import Floats
from nissl.data.acquired.readers.regional.names import bare
from nissl.data.acquired.readers.regional.series import GLOBAL, MOVEMENT, TISSUE, Series, is_displacement
from nissl.errors import InputError
from nissl.phrases import counted, listed

_FEWEST_LEFT = 10


@dataclass(frozen=True)
class Cleaning:
    """`band` is in Hz, and None for no filter. `global_signal` is None to use it only where the lab chose it."""

    band: tuple[float, float] | None = (0.01, 0.1)
    removes_confounds: bool = True
    global_signal: bool | None = None

    def confounds_of(self, series: Series) -> pd.DataFrame:
        """Return the columns that are regressed out. Of a pipeline's many: motion, white matter and CSF."""
        table = series.confounds if self.removes_confounds else series.confounds[[]]
        wants_global = series.has_own_confounds if self.global_signal is None else self.global_signal

        def is_used(name: str) -> bool:
            if GLOBAL.fullmatch(name):
                return wants_global
            is_usual = MOVEMENT.fullmatch(name) or TISSUE.fullmatch(name)
            return bool(is_usual or (series.has_own_confounds and not is_displacement(name)))

        # The first volume has no derivative.
        return (
            table[[name for name in table if is_used(bare(str(name)))]]
            .astype(float)
            .bfill()
            .ffill()
            .dropna(axis=1)
        )

    def has_global(self, series: Series) -> bool:
        return bool(self.global_signal) or self._is_global_given(series)

    def _is_global_given(self, series: Series) -> bool:
        return any(GLOBAL.fullmatch(bare(str(name))) for name in self.confounds_of(series))

    def needs_mean(self, series: Series) -> bool:
        """Return whether the mean over regions must stand in for the global signal."""
        return bool(self.global_signal) and not self._is_global_given(series)

    def apply(self, values: NDArray[Any], series: Series) -> tuple[Floats, int]:
        """Return volumes by regions with zero mean and unit length, and how many confounds were removed.

        A region that is flat, has gaps or is all confound is NaN.
        """
        is_whole = np.isfinite(values).all(axis=0) & (np.ptp(values, axis=0) > 0)
        values = np.where(is_whole, values, 0)
        confounds = self.confounds_of(series).to_numpy().reshape(len(values), -1)
        if self.needs_mean(series):
            confounds = np.c_[confounds, values.mean(axis=1)]
        width = 2 * (min(self.band[1] * series.tr, 0.5) - self.band[0] * series.tr) if self.band else 1
        if width * len(values) - confounds.shape[1] < _FEWEST_LEFT:
            raise InputError(f"Its {len(values)} volumes are too few for this filter and these confounds.")
        cleaned = self._filtered(values, series.tr)
        before, count = np.linalg.norm(cleaned, axis=0), 0
        if confounds.size:
            own = self._filtered(confounds[:, np.ptp(confounds, axis=0) > 0], series.tr)
            basis, sizes, _ = np.linalg.svd(own / np.maximum(own.std(axis=0), 1e-300), full_matrices=False)
            basis = basis[:, sizes > 1e-8 * sizes.max(initial=0)]
            cleaned, count = cleaned - basis @ (basis.T @ cleaned), basis.shape[1]
        lengths = np.linalg.norm(cleaned, axis=0)
        return cleaned / np.where(is_whole & (lengths > 1e-8 * before), lengths, np.nan), count

    def _filtered(self, values: NDArray[Any], tr: float) -> Floats:
        if values.shape[1] > 2 * len(values):
            # All of it is linear, and one product is much faster than filtering each voxel.
            return np.asarray(self._filtered(np.eye(len(values)), tr) @ (values - values.mean(axis=0)))
        if values.size and (self.band or self.removes_confounds):
            values = signal.detrend(values, axis=0)
        if values.size and self.band:
            low, high = self.band
            edges, kind = ([low, high], "bandpass") if high < 0.5 / tr else (low, "highpass")
            sections = signal.butter(5, edges, kind, fs=1 / tr, output="sos")
            values = signal.sosfiltfilt(sections, values, axis=0, padlen=min(33, len(values) - 1))
        return np.asarray(values - values.mean(axis=0))

    def in_words(self, series: Series) -> str:
        """Return what is done to series like this one, to follow "Series are"."""
        names = [str(name) for name in self.confounds_of(series)]
        moves = [name for name in names if MOVEMENT.fullmatch(bare(name))]
        removed = ([counted(len(moves), "motion term")] if moves else []) + [
            name for name in names if name not in moves
        ]
        if all(name.removeprefix("column_").isdecimal() for name in names):
            removed = [counted(len(names), "confound")] if names else []
        removed += ["the mean over regions"] * self.needs_mean(series)
        steps = ["detrended"] if self.band or self.removes_confounds else []
        steps += [f"filtered to {self.band[0]:g}–{self.band[1]:g} Hz"] if self.band else []
        steps += [f"cleared of {listed(removed, most=6)}"] if removed else []
        return listed(steps) if steps else "used as they came"
