import pytest

from nissl.agents.messages.table_names import fitting, naming

TABLES = {
    "dff": ("dff", "time AVA RIM"),
    "events": ("events", "trace time amplitude"),
    "weights": ("weights", "term weight"),
    "times": ("reaction_times", "condition median"),
    "differences": ("differences", "value p contrast"),
}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("the traces as CSV", ["dff"]),
        ("dF/F as a spreadsheet please", ["dff"]),
        ("send me events.csv", ["events"]),
        ("the amplitudes as csv", ["events"]),
        ("RTs in excel", ["times"]),
        ("the events and weights as csv", ["events", "weights"]),
        ("the post hoc comparisons as CSV", ["differences"]),
        ("the spindles as csv", []),
    ],
)
def test_a_table_is_found_by_its_name_and_else_by_a_column(text, wanted):
    assert fitting(naming(text), TABLES) == wanted


@pytest.mark.parametrize(
    "text", ["all tables as CSV", "can I have the source data for figure 2?", "csv please"]
)
def test_a_request_may_name_no_table(text):
    assert naming(text) == []


@pytest.mark.parametrize("rate", ["events per minute", "events per thousand frames", "event_rate"])
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Give me the event rate per ROI as CSV", ["cells"]),
        ("event rates as csv", ["cells"]),
        ("the events as csv", ["events"]),
        ("event times and amplitudes as csv", ["events"]),
        ("the event times of each ROI as csv", ["events"]),
        ("the traces of each ROI as csv", ["cells", "dff_traces"]),
        ("the smoothed traces per ROI as csv", ["cells", "dff_traces"]),
        ("the events and the traces as csv", ["events", "dff_traces"]),
    ],
)
def test_the_table_that_covers_most_of_the_words_is_chosen(text, wanted, rate):
    headers = {
        "events": "trace amplitude time (s)",
        "cells": f"trace {rate} noise",
        "dff_traces": "time (s) 0 1",
    }
    assert fitting(naming(text), {name: (name, header) for name, header in headers.items()}) == wanted
