"""Each cell's rate of calcium events, over all recordings, as a measure for any design."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.designs.files import table_about
from nissl.errors import Ambiguous
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table
from nissl.traces.activity import MOST_SAVED, Activity, find_source, find_sources, read_activity
from nissl.traces.fluorescence import find_events, normalised
from nissl.traces.parameters import TraceChoice
from nissl.traces.sources import TraceSource

RATE, AMPLITUDE, NOISE = "event_rate", "event_amplitude", "noise"
_EXAMPLES = 7


@dataclass(frozen=True)
class Overview:
    """What a figure needs of a recording. `examples` has only the traces at the places `shown`."""

    examples: Activity
    shown: list[int]
    names: list[str]
    positions: Floats | None
    events: pd.DataFrame
    rates: Floats

    @classmethod
    def of(cls, activity: Activity, events: pd.DataFrame) -> Self:
        rates = rates_of(activity, events)
        ranks = np.unique(np.linspace(0, len(rates) - 1, _EXAMPLES).astype(int))
        shown = np.argsort(rates, kind="stable")[ranks].tolist()
        names, values = [activity.names[at] for at in shown], activity.values[:, shown]
        examples = replace(
            activity, values=values, names=names, cells=activity.cells.iloc[shown], neuropil=None
        )
        return cls(examples, shown, activity.names, activity.positions, events, rates)


@dataclass
class Detection:
    """The events of all recordings. `cells` has for each threshold a table of each recording.

    `first` shows the first recording, and `traces` has all of them if they are small enough to be saved.
    """

    first: Overview
    cells: dict[float, list[pd.DataFrame]]
    names: list[str] = field(default_factory=list)
    traces: dict[str, Activity] = field(default_factory=dict)
    events: int = 0
    dips: int = 0


@remembered
def detect(
    data: Dataset,
    choice: TraceChoice,
    raw: bool | None,
    window: float,
    neuropil: float,
    thresholds: list[float],
) -> Detection:
    """Find events, with one recording in memory at a time. The first of the `thresholds` is the main one."""
    sources, found = recordings_of(data, choice), None
    can_save = sum(each.samples * len(each.names) for each in sources) <= MOST_SAVED
    for source in sources:
        one = replace(source, is_one_of_several=len(sources) > 1)
        activity = normalised(read_activity(one), raw, window, neuropil)
        events, dips, noise = find_events(activity.values, *thresholds)
        found = found or Detection(Overview.of(activity, events[0]), {each: [] for each in thresholds})
        for threshold, own in zip(thresholds, cells_of(activity, events, noise), strict=True):
            found.cells[threshold].append(own)
        found.names += activity.names
        found.traces |= {source.name: activity} if can_save else {}
        found.events += len(events[0])
        found.dips += dips
        del activity
    assert found
    return found


def recordings_of(data: Dataset, choice: TraceChoice) -> list[TraceSource]:
    """Return every recording that fits the choice. Raises Ambiguous unless their rates can be compared."""
    found = find_sources(data, choice)
    files = [each.session or each.table or each.name for each in found]
    if len(set(files)) < len(files):
        series = sorted({each.name.partition(":")[2] or each.name for each in found})
        raise Ambiguous("A recording holds several sets of traces. Which is meant?", "traces", series)
    if any(each.rate for each in found) and not all(each.rate for each in found):
        raise Ambiguous(
            "Only some recordings state their frame rate. What is that of the others?", "rate", []
        )
    return [find_source(data, choice, among=[each]) for each in found]


def rates_of(activity: Activity, events: pd.DataFrame) -> Floats:
    """Return each trace's events per minute, or per thousand frames if no frame rate is known."""
    frames = 60 * activity.rate if activity.rate else 1000
    return np.bincount(events["trace"], minlength=len(activity.names)) * frames / len(activity.times)


def cells_of(activity: Activity, found: Sequence[pd.DataFrame], noise: Floats) -> Iterator[pd.DataFrame]:
    """Yield for each table of events a row for each trace, with its measures and what is known of its place."""
    for events in found:
        heights = events.groupby("trace")["amplitude"].median().reindex(range(len(activity.names)))
        yield activity.cells.assign(
            **{RATE: rates_of(activity, events), AMPLITUDE: heights.to_numpy(), NOISE: noise}
        )


def unread_cells(source: TraceSource) -> pd.DataFrame:
    """Return the rows of `cells_of` with stand-in values, so that a plan needs no samples."""
    values = np.random.default_rng(list(source.name.encode())).random((2, len(source.cells)))
    return source.cells.assign(**{RATE: values[0], AMPLITUDE: values[1], NOISE: 0.0})


def measured_cells(data: Dataset, sources: Sequence[TraceSource], cells: Sequence[pd.DataFrame]) -> Measured:
    """Return the cells of all recordings as one measure, with what the data says of each recording."""
    names = [each.name for each in sources]
    about = table_about(data, names, [each.animal for each in sources])
    recording = "recording name" if about.has("recording") else "recording"
    own = pd.concat(cells, ignore_index=True)
    places = np.repeat(np.arange(len(cells)), [len(each) for each in cells])
    facts = {each.name: each.contents.subject_facts for each in data.sessions}
    stated = pd.DataFrame([facts.get(each.session, {}) for each in sources])
    known = about.table.frame.join(stated[[name for name in stated if not about.has(str(name))]])
    described = known.assign(**{recording: names}).iloc[places].reset_index(drop=True)
    frame = described.drop(columns=own.columns, errors="ignore").join(own)
    per = "minute" if sources[0].rate else "thousand frames"
    for note in about.notes:
        output.note(f"{note}.")
        output.method("data", f"{note}.")
    output.method(
        "measure",
        f"A cell's event rate was its number of events per {per} of the recording, and its event amplitude "
        "the median height of its events.",
    )
    return Measured(
        Table("the cells", frame, about.table.meanings),
        [
            Variable(name=RATE, kind="amount", label="event rate", unit=f"per {per}"),
            Variable(name=AMPLITUDE, kind="amount", label="event amplitude"),
        ],
        ids={recording: "recording"},
        row="cell",
        screened=[NOISE],
        transform="sqrt",
    )
