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
