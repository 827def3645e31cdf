"""Each cell's rate of calcium events, over all recordings, as a measure for any design."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.designs.files import table_about
from nissl.errors import Ambiguous
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table
from nissl.traces.activity import Activity, find_source, find_sources
from nissl.traces.parameters import TraceChoice
from nissl.traces.sources import TraceSource

RATE, AMPLITUDE, NOISE = "event_rate", "event_amplitude", "noise"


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
