"""Answering a simple question as a run would, though in this process, and checking what the answer tells."""

import math
import re
from functools import partial

from nissl.agents.answering import direct_answers
from nissl.agents.messages import intents
from nissl.data.dataset import Dataset
from nissl.profile import Profile
from nissl.recipes.harness.counting import reply_to

_NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)(%?)(?!\w)")


def direct_answer(question: str, data: Dataset, profile: Profile, in_thread: bool = False) -> str | None:
    """Return the text of the direct answer, or None if the message is not taken as a simple question.

    A question that could not be read gets the data's summary, after a sentence that ends in `direct_answers.SUMMARY`.
    """
    if intents.decide(question, in_thread).intent != "describe":
        return None
    found = direct_answers.answer(question, profile, partial(reply_to, data))
    return found.text if found else None


def tells(text: str, expected: str) -> bool:
    """Return whether a text has a name, or a number to 3 significant digits. A share may be a fraction or in percent.

    >>> tells("42.3% of 3,988 trials", "0.423"), tells("3,988 trials", "3988"), tells("150 mice", "15")
    (True, True, False)
    """
    text, expected = (each.replace("−", "-").strip() for each in (text, expected))
    if not (wanted := _NUMBER.fullmatch(expected)):
        return bool(re.search(rf"(?<!\w){re.escape(expected)}(?!\w)", text, re.IGNORECASE))
    return any(
        _agree(one, other)
        for match in _NUMBER.finditer(text)
        for one in _readings(match)
        for other in _readings(wanted)
    )


def _readings(match: re.Match[str]) -> list[float]:
    value = float(match[1].replace(",", ""))
    return [value, value / 100] if match[2] else [value]


def _agree(value: float, wanted: float) -> bool:
    last_digit = 10.0 ** (math.floor(math.log10(abs(wanted))) - 2) if wanted else 0
    return abs(value - wanted) <= 0.501 * last_digit
