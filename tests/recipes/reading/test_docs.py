"""The examples of docs/asking.md do what the page says."""

import re
from pathlib import Path

import pytest

from nissl.errors import InputError
from nissl.recipes.reading import Unable, Unclear, read
from tests.recipes.reading.profiles import PROFILES

PAGE = (Path(__file__).parents[3] / "docs" / "asking.md").read_text(encoding="utf-8")
ANSWERED, _, ASKED_BACK = PAGE.partition("## Recordings")[2].partition("## When Nissl asks back")
THREADS = [
    ("memory clinic", ""),
    ("memory clinic", "classify AD vs controls"),
    ("delayed response", "decode left vs right after the go cue"),
]


def profile_for(example):
    return PROFILES["delayed response" if example.startswith("decode") else "memory clinic"]


def takes_effect(example, name, question):
    earlier = read(question, PROFILES[name])[0] if question else []
    try:
        calls, unused, _ = read(example, PROFILES[name], earlier)
    except InputError:
        return False
    return calls != earlier and not unused


@pytest.mark.parametrize("example", re.findall(r"`(.+?)`", ANSWERED))
def test_an_example_is_understood_word_for_word(example):
    assert any(takes_effect(example, *thread) for thread in THREADS)


@pytest.mark.parametrize("row", [line for line in ASKED_BACK.splitlines() if "| `" in line])
def test_an_example_is_asked_about_or_refused(row):
    for example in re.findall(r"`(.+?)`", row):
        with pytest.raises(InputError) as raised:
            read(example, profile_for(example))
        is_asked = isinstance(raised.value, Unclear) and not isinstance(raised.value, Unable)
        assert is_asked == ("| asks" in row)
