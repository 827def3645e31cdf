"""Reads a target that is said with a remark, or whose levels are set in a phrase."""

import re

_REMARK = re.compile(r"\s*\(|:\s|\s+in\s+")
_BETWEEN_LEVELS = re.compile(r",|/|\s(?:vs\.?|versus)\s")
_LONGEST_LEVEL = 3


def readings(target: str) -> list[str]:
    """Return what the data may call a target, the most literal first.

    A single name loses only its remark and never a word, since "reaction time" is not "time".

    >>> readings("rewarded (rewarded.npy)")
    ['rewarded (rewarded.npy)', 'rewarded']
    >>> readings("go / stop events in the file")[1:]
    ['go / stop events', 'go,stop events', 'go,stop']
    """
    head, *remarks = (part.strip(") ") for part in _REMARK.split(target))
    levels = (each for part in (head, *remarks) for each in _as_levels(part))
    return list(dict.fromkeys([target, *filter(None, [head, *levels])]))


def _as_levels(phrase: str) -> list[str]:
    """Return a list of levels with ever fewer of the words that stand before and after it."""
    levels = [each.split() for each in _BETWEEN_LEVELS.split(phrase) if each.strip()]
    if len(levels) < 2:
        return []
    first, *middle, last = levels
    return [
        ",".join(" ".join(words) for words in (first[-before:], *middle, last[:after]))
        for before in range(min(len(first), _LONGEST_LEVEL), 0, -1)
        for after in range(min(len(last), _LONGEST_LEVEL), 0, -1)
    ]
