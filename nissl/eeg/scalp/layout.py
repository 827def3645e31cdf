"""Where channels lie on a head seen from above."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import mne
import numpy as np

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.data.channels import site
from nissl.data.signals.recordings import Recording

FEWEST_PLACED = 3
# The head's outline is drawn so many degrees from the vertex, just beyond the ring of Fpz, T7 and Oz.
_OUTLINE_DEGREES = 80


class Layout(NamedTuple):
    """`rows` are those of the channels that have a place, and `points` are in head radii, with the nose up."""

    rows: Rows
    points: Floats
    source: str


def layout_of(channels: Sequence[str], recording: Recording, is_signed: bool = False) -> Layout | None:
    """Return the standard sites of the channels' names, or else their positions in the recording.

    With neither, note that there is no map. `is_signed` says that the values are voltages or fields, not power.
    """
    kinds = {recording.header.types.get(name, recording.header.modality) for name in channels}
    if not kinds <= {"eeg", "mag", "grad"}:
        return _none("the contacts are not on the scalp")
    if is_signed and "grad" in kinds:
        return _none("the sign of a gradiometer depends on how it is turned")
    if len(channels) < FEWEST_PLACED:
        return _none(f"that needs {FEWEST_PLACED} or more channels")
    unknown = np.full(3, np.nan)
    places = np.array([_standard().get(site(name) or "", unknown) for name in channels])
    source = "the standard 10-05 sites of their names"
    if kinds != {"eeg"} or np.isfinite(places[:, 0]).mean() <= 0.5:
        places, source = _in_file(channels, recording), "their positions in the first recording"
    rows = np.flatnonzero(np.isfinite(places[:, 0]))
    if len(rows) < FEWEST_PLACED:
        return _none("the channels have neither standard names nor positions in the recordings")
    x, y, z = places[rows].T
    radii, angles = np.degrees(np.arctan2(np.hypot(x, y), z)) / _OUTLINE_DEGREES, np.arctan2(y, x)
    radii /= max(1, radii.max() / 0.93)
    return Layout(rows, np.c_[radii * np.cos(angles), radii * np.sin(angles)], source)


def _none(why: str) -> Layout | None:
    output.note(f"There is no scalp map: {why}.")
    return None


@cache
def _standard() -> dict[str, Floats]:
    known = mne.channels.get_builtin_montages()
    name = next(each for each in ("spherical_1005", "standard_1005") if each in known)
    return dict(mne.channels.make_standard_montage(name).get_positions()["ch_pos"])


def _in_file(channels: Sequence[str], recording: Recording) -> Floats:
    """Return positions around the centre of the sphere that fits them best, and NaN for those that have none."""
    with recording.opening() as (opened, _):
        info = opened.raw.info
    places = np.array([info["chs"][info["ch_names"].index(name)]["loc"][:3] for name in channels])
    known = np.isfinite(places).all(axis=1) & places.any(axis=1)
    if recording.header.modality == "meg" and info["dev_head_t"]:
        places = mne.transforms.apply_trans(info["dev_head_t"], places)
    terms = np.c_[2 * places[known], np.ones(known.sum())]
    # Points in one plane fit no sphere.
    if known.sum() < 4 or np.linalg.matrix_rank(terms, 1e-6) < 4:
        return np.full_like(places, np.nan)
    centre = np.linalg.lstsq(terms, (places[known] ** 2).sum(axis=1))[0][:3]
    return np.where(known[:, None], places - centre, np.nan)
