"""The details of a request to learn or to forget, and corrections that state a rule."""

import re

from nissl.agents.values.lessons import Teaching

GITHUB = re.compile(r"(?:https?://)?(?:www\.)?github\.com/([\w-]+)/([\w-]+(?:\.(?!git\b)[\w-]+)*)\S*", re.I)
DOI = re.compile(r"(?:https?://(?:dx\.)?doi\.org/|doi: ?)?\b(10\.\d{4,9}/[^\s\"]*[^\s\".,;)])", re.I)

_FOR_LAB = re.compile(r"\b(lab|everyone|everywhere|all (our )?data ?(sets)?)\b", re.I)
_LEARN = re.compile(r"^.{0,30}?\b(?:learn|crystalli[sz]e)\b(?: an?)?(?: new)?(?: recipe)?(?: for| to)?", re.I)
_ROLLBACK = re.compile(
    r"(?:please |pls |(?:can|could) you )*(?:roll ?back|revert|forget|withdraw) (?:the )?(?:recipe |default )?"
    r"`?([\w-]*[_\d][\w-]*)`?(?: to (?:version |v)?(\d{1,4}))?(?:,? please)?\W*",
    re.I,
)
_RULE = re.compile(
    r"\b(?:in (?:our|this) lab,? )?(?:we |you should )?(?:always|usually|normally) "
    r"|,? ?\b(?:from now on|by default|as a rule)\b,?",
    re.I,
)
_NEVER = re.compile(r"\b(?:we )?never (?:use|include|keep|analy[sz]e|count)\b", re.I)
_TRY = re.compile(
    r"\b(try|trying|what (if|about)|how about|maybe|see if|significant|almost)\b|\bp ?[=<>]", re.I
)


def teaching_in(label: str, text: str, attached: str = "") -> Teaching | None:
    """Return the details of a "save", "learn" or "rollback", or None if the words do not give them plainly.

    `attached` is the message's data file: for a paper, the zip of its code.
    """
    if label == "rollback":
        found = _ROLLBACK.fullmatch(text)
        return found and Teaching(kind="rollback", name=found[1].lower(), version=found[2] and int(found[2]))
    repository, doi = GITHUB.search(text), DOI.search(text)
    if label == "learn" and (repository or doi or re.search(r"\b(paper|recipe|repo\w*)\b", text, re.I)):
        return Teaching(
            kind="paper", paper=doi[1] if doi else "", place=repository[0] if repository else attached
        )
    if label == "save" and re.search(r"\b(repair|fix|mend)\b", text, re.I):
        return Teaching(kind="repair")
    if label == "save" and re.search(r"\bdefaults?\b", text, re.I):
        return Teaching(kind="lab_default" if _FOR_LAB.search(text) else "data_default")
    is_recipe = label == "save" and re.search(r"\b(recipe|remember)\b", text, re.I)
    return Teaching(kind="recipe") if is_recipe else None


def aim_in(text: str) -> str:
    return " ".join(_LEARN.sub("", DOI.sub(" ", GITHUB.sub(" ", text)), count=1).split())


def without_rule(text: str) -> str:
    """Return a correction without the words that make it a rule.

    >>> without_rule("we always drop early licks"), without_rule("we never use errors, by default")
    ('drop early licks', 'drop errors')
    """
    return _NEVER.sub("drop", _RULE.sub("", text)).strip()


def states_rule(text: str) -> bool:
    return without_rule(text) != text.strip()


def sounds_like_a_try(text: str) -> bool:
    return bool(_TRY.search(text))
