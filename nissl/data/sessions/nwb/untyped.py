"""Neural signals that a file stores as plain TimeSeries, without the type that NWB has for them."""

import re
from dataclasses import replace

from nissl.data.sessions.series import Series
from nissl.tables.matching import words

_NEURAL = {"extracellular", "lfp", "fluorescence", "photometry", "sweep"}
_OPHYS = "processing/ophys/"
_OF_THE_MICROSCOPE = (
    r"\b(motion|shifts?|offsets?|translation|sync|frames?|times?|timestamps|ttl|trigger|mask)\b"
)
_SIGNS = {
    "lfp": (r"\b(lfps?|ecog)\b", "a field potential"),
    "fluorescence": (r"fluores|\b(dff|d ?f (over )?f|calcium)\b", "fluorescence"),
    "activity": (r"\b(binned spikes|spikes? counts?|firing rates?|threshold crossings?)\b", "binned spikes"),
}


def with_likely_kinds(every: list[Series], has_units: bool) -> list[Series]:
    """Return the series, with a kind for the plain ones whose name or module gives it. Each such guess is told.

    A file that has neural signals of their proper types is taken at its word.
    """
    if has_units or any(each.kind in _NEURAL or "photometry" in each.name.casefold() for each in every):
        return every
    return [_guessed(each) if each.kind == "other" and len(each.shape) < 3 else each for each in every]


def _guessed(series: Series) -> Series:
    own = series.name.rpartition("/")[2]
    is_imaged = "fluorescence" if series.name.startswith(_OPHYS) else ""
    kind = next((kind for kind, (sign, _) in _SIGNS.items() if re.search(sign, words(own))), is_imaged)
    if not kind or re.search(_OF_THE_MICROSCOPE, words(series.name)):
        return series
    doubt = f"The file does not say what {own} is. By its name and place it is taken as {_SIGNS[kind][1]}."
    raw = False if kind == "activity" else None
    return replace(series, kind=kind, raw=raw, is_guessed=True, doubts=(*series.doubts, doubt))
