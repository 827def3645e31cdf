"""Numbers and lists as they are written in answers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from numbers import Integral

from nissl.findings import ALPHA, Bound, Exclusion, Finding

_PLURALS = {"person": "people", "mouse": "mice", "mice": "mice", "fish": "fish", "larva": "larvae"}
_FEWEST_REPEATS, _LONGEST_NAME = 4, 8
IDS_IN_AN_ANSWER, _FEWEST_IDS = 20, 3
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1200, "trial"), counted(1, "person"), counted(2, "person"), counted(2, "batch"), counted(2, "fly")
    ('1,200 trials', '1 person', '2 people', '2 batches', '2 flies')
    """
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(?<!epo)(ss|x|ch|sh)$", r"\1e", noun))
    return f"{count:,} {noun if count == 1 else _PLURALS.get(noun, stem + 's')}"


def listed(items: Iterable[object], last: str = "and", most: int = 8) -> str:
    """
    >>> listed("abc"), listed("abcd", most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    words = [str(item) for item in items]
    if len(words) > most + 1:
        return f"{', '.join(words[:most])} and {len(words) - most} more"
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def which_ones(ranked: Iterable[object], noun: str, by: str, table: str) -> str:
    """Return a sentence, with a space before it, that names the first few and the table with all. "" for none.

    >>> which_ones([8, 53, 2, 4, 7, 9], "unit", "r", "units")
    ' By r, the first are units 8, 53, 2, 4 and 7; units.csv lists all.'
    >>> which_ones(["AVA"], "", "r", "tuning")
    ' The one that passes is AVA; tuning.csv lists all.'
    """
    names = list(ranked)[:5]
    if not names:
        return ""
    several = f"{noun}s" if noun else ""
    lead = f"By {by}, the first are {several}" if names[1:] else f"The one that passes is {noun}"
    return f" {lead.strip()} {listed(names)}; {table}.csv lists all."


def level_in_words(column: str, value: str) -> str:
    """Return a value as it is, or with its column's name if it is a bare code, as in "day 3"."""
    return f"{column} {value}" if re.fullmatch(r"(?i).|[-\d.]+|true|false|yes|no", value) else value


def number(value: float) -> str:
    """Format an integer as it is, and any other number to at least two significant digits, with a true minus.

    >>> [number(v) for v in (0.5, -0.0123, 12.34, 1234.5, 0, 4, 4.0)]
    ['0.50', '−0.012', '12.3', '1,234', '0', '4', '4.00']
    >>> number(8.2e-5), number(-3.14e-9), number(0.0999)
    ('0.000082', '−3.1 × 10⁻⁹', '0.10')
    """
    size = abs(value)
    if size >= 100 or size == 0 or isinstance(value, Integral):
        text = f"{size:,.0f}"
    elif size >= 10:
        text = f"{size:.1f}"
    elif size >= 1e-6:
        text = f"{size:.{max(2, 1 - math.floor(math.log10(float(f'{size:.1e}'))))}f}"
    else:
        text = _with_power(size)
    return f"−{text}" if value < 0 else text


def _with_power(size: float) -> str:
    digits, _, power = f"{size:.1e}".partition("e")
    return f"{digits} × 10{str(int(power)).translate(_RAISED)}" if power else digits


def p_value(p: float, is_exact: bool = False) -> str:
    """Format p, rounded to nearest. Close to 0.05 it gets a further digit, so that it stays on its own side.

    A Bound is rounded up. Where it `is_exact`, as in a paper, any other p keeps two digits however small it is.

    >>> [p_value(p) for p in (1 / 1001, 0.0502, 0.0498, 0.2418, 1e-9)]
    ['p = 0.001', 'p = 0.0502', 'p = 0.0498', 'p = 0.24', 'p < 0.0001']
    >>> [p_value(p, is_exact=True) for p in (0.00123, 3.2e-7, Bound(1 / 1001), Bound(1 / 200), Bound(1 / 21))]
    ['p = 0.0012', 'p = 3.2 × 10⁻⁷', 'p < 0.001', 'p ≤ 0.005', 'p < 0.048']
    """
    is_bound = isinstance(p, Bound) and p < 1
    if p < 1e-4:
        return f"p = {_with_power(p)}" if is_exact and p and not is_bound else "p < 0.0001"
    digits = 2 if p >= 0.1 else 3 if p >= 9e-4 else 4
    if is_bound:
        above = math.ceil(p * 10**digits - 1e-9) / 10**digits
        return f"p {'≤' if math.isclose(p, above) else '<'} {above:.{digits}f}"
    if is_exact:
        digits = max(digits, 1 - math.floor(math.log10(p)))
    if p != ALPHA and round(p, digits) == ALPHA:
        return f"p = {max(p, ALPHA + 1e-4) if p > ALPHA else min(p, ALPHA - 1e-4):.4f}"
    return f"p = {p:.{digits}f}"


def p_if_tested(p: float | None) -> str:
    return "not tested" if p is None else p_value(p)


def size(count: int) -> str:
    """
    >>> size(950), size(4_100_256), size(27 * 10**9)
    ('950 bytes', '4.1 MB', '27 GB')
    """
    power = min((len(str(count)) - 1) // 3, 4)
    scaled = count / 1000**power
    return f"{scaled:.{int(power > 0 and scaled < 10)}f} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


def span(low: float, high: float) -> str:
    """
    >>> span(8.2e-5, 0.014), span(-1.5, 2.5), span(3e-9, 0.5)
    ('0.000082–0.014', '−1.50 to 2.50', '3.0 × 10⁻⁹ to 0.50')
    """
    first, last = number(low), number(high)
    return f"{first}{' to ' if low < 0 or ' ' in first else '–'}{last}"


def with_interval(value: float, interval: tuple[float, float] | None, unit: str = "") -> str:
    """Return a value as a paper's results give it.

    >>> with_interval(1.5, (1.1, 1.9), "Hz"), with_interval(1.5, None)
    ('1.50 Hz, 95% CI 1.10 to 1.90', '1.50')
    """
    text = f"{number(value)} {unit}".strip()
    return f"{text}, 95% CI {number(interval[0])} to {number(interval[1])}" if interval else text


def with_spread(mean: float, deviation: float, unit: str = "") -> str:
    """
    >>> with_spread(41.2, 3.1, "N")
    '41.2 ± 3.10 N'
    """
    return f"{number(mean)} ± {number(deviation)} {unit}".strip()


def in_paper(finding: Finding, test: str = "", unit: str = "") -> str:
    """Return a finding as a paper's results give it: `evidence` with an exact p, and with n.

    >>> in_paper(Finding(name="r", value=0.5, interval=(0.2, 0.7), p=Bound(1 / 1001), n=40), "permutation test")
    '0.50 (95% CI 0.20 to 0.70; permutation test, p < 0.001; n = 40)'
    """
    value, _, interval = with_interval(finding.value, finding.interval).partition(", ")
    parts = [
        interval,
        finding.chance is not None and f"chance {number(finding.chance)}",
        finding.p is not None and f"{test}, {p_value(finding.p, is_exact=True)}".removeprefix(", "),
        finding.n and f"n = {finding.n:,}",
    ]
    qualifiers = "; ".join(part for part in parts if part and isinstance(part, str))
    return " ".join(filter(None, [value, unit, qualifiers and f"({qualifiers})"]))


def evidence(finding: Finding, test: str = "", with_n: bool = False, more: Iterable[str] = ()) -> str:
    """Format a finding's value with its interval, chance and p.

    `finding` is what `record` returns. `test` names the test of its p, `with_n` adds n, and `more` are further
    items.

    >>> evidence(Finding(name="score", value=0.78, interval=(0.67, 0.87), chance=0.5, p=0.001))
    '0.78 (95% interval 0.67–0.87; chance 0.50; p = 0.001)'
    >>> [evidence(Finding(name="share", value=0.93, n=n), with_n=True) for n in (1, 2)]
    ['0.93', '0.93 (n = 2)']
    """
    parts = [
        finding.interval and f"95% interval {span(*finding.interval)}",
        finding.chance is not None and f"chance {number(finding.chance)}",
        finding.p is not None and f"{test} {p_value(finding.p)}".strip(),
    ]
    # A single value has no sample. An estimate or a test that rests on one unit does say so.
    if with_n and finding.n and (finding.n > 1 or any(parts)):
        parts.append(f"n = {finding.n:,}")
    parts += more
    qualifiers = "; ".join(part for part in parts if isinstance(part, str))
    return f"{number(finding.value)} ({qualifiers})" if qualifiers else number(finding.value)


def left_out(exclusions: Iterable[Exclusion], most_ids: int = 0) -> str:
    """Return a sentence on what was left out. Reasons that differ only in a name share a clause.

    It names up to about `most_ids` of them.

    >>> left_out([Exclusion.of(["m3", "m8"], "mouse", "too light")], most_ids=20)
    'Left out: 2 mice (too light): m3 and m8.'
    >>> left_out(Exclusion(count=at, unit="cell", reason=f"no value for {name}") for at, name in enumerate("abcdef"))
    'Left out: 1 to 5 cells each (no value for b, c, d and 2 more).'
    """
    given, clauses = [each for each in exclusions if each.count], []
    for unit in dict.fromkeys(each.unit for each in given):
        own = [each for each in given if each.unit == unit]
        for start, names, end in _repeats([each.reason for each in own], least_shared=0):
            low, high = (extreme(own[at].count for at in names) for extreme in (min, max))
            amount = counted(high, unit) if low == high else f"{low:,} to {counted(high, unit)}"
            reason = " ".join([*start, listed(names.values(), most=3), *end]).replace(" :", ":")
            text = f"{amount}{' each' if len(names) > 1 else ''}{f' ({reason})' if reason else ''}"
            clauses.append((text, [own[at] for at in names]))
    lists = sum(any(each.who for each in own) + any(each.lost_whole for each in own) for _, own in clauses)
    most = max(most_ids // max(lists, 1), _FEWEST_IDS)
    parts = [text + _who(own, most) if most_ids else text for text, own in clauses]
    return f"Left out: {'; '.join(parts)}." if parts else ""


def _who(exclusions: Sequence[Exclusion], most: int) -> str:
    """Return the end of a clause of `left_out`: the ids, and those of what was lost whole."""
    first, text = exclusions[0], ""
    whole = next((each.whole_unit for each in exclusions if each.lost_whole), "")
    if exclusions[1:]:
        # The same one may be in several, so only the ids can be counted.
        who = list(dict.fromkeys(code for each in exclusions for code in each.who if code))
        alike = [each for each in exclusions if each.whole_unit == whole]
        lost = list(dict.fromkeys(code for each in alike for code in each.lost_whole if code))
        text = f", among them {listed(who, most=most)}" if who else ""
        return text + (f", and in one or more all of {whole} {listed(lost, most=most)}" if lost else "")
    if first.who:
        text = f": {_ids(first.who, first.count, most)}"
    if count := len(first.lost_whole):
        them = "it" if first.count == 1 else "them"
        text += f", and with {them} {counted(count, whole)}: {_ids(first.lost_whole, count, most)}"
    return text


def _ids(ids: Sequence[str], count: int, most: int) -> str:
    shown = [each for each in ids if each][:most]
    return (
        f"{', '.join(shown)} and {count - len(shown):,} more"
        if count > len(shown)
        else listed(shown, most=most)
    )


def summed_up(sentences: Iterable[str]) -> list[str]:
    """Return each sentence once. Of several that differ only in a name, the first stands for the rest.

    >>> summed_up(f"The counts in {name} are skewed." for name in "abcd")
    ['The counts in a are skewed. The same goes for b, c and d.']
    """
    texts, found = list(dict.fromkeys(filter(None, sentences))), []
    openings = {text.partition(": ")[0] + "." for text in texts if ": " in text}
    texts = [text for text in texts if text not in openings]
    # A closing bracket of numbers, such as a p, does not make a sentence a new one.
    bare = [re.sub(r" \([^()]*\d\)\.$", ".", text) for text in texts]
    for _, names, _ in _repeats(bare, least_shared=2 / 3):
        first, *others = names
        rest = listed((names[at] for at in others), most=5)
        found.append(f"{texts[first]} The same goes for {rest}." if others else texts[first])
    return found


def _repeats(texts: Sequence[str], least_shared: float) -> list[tuple[list[str], dict[int, str], list[str]]]:
    """Group texts that differ in one place. Return each group's words before it, in it (by position), and after.

    They must share two words or more, and the share `least_shared` of them. Any other text is a group by itself.
    """
    frames: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[int, str]] = defaultdict(dict)
    for at, text in enumerate(texts if len(texts) >= _FEWEST_REPEATS else ()):
        words = tuple(re.sub(r"([:.])(?= |$)", r" \1", text).split())
        for size in range(1, min(_LONGEST_NAME, len(words) - 2, int(len(words) * (1 - least_shared))) + 1):
            for start in range(len(words) - size + 1):
                frames[words[:start], words[start + size :]][at] = " ".join(words[start : start + size])
    groups, left = [], set(range(len(texts)))
    for frame in sorted(frames, key=lambda each: (-len(frames[each]), -len(each[0] + each[1]))):
        names = {at: name for at, name in frames[frame].items() if at in left}
        if len(names) >= _FEWEST_REPEATS:
            groups.append((list(frame[0]), names, list(frame[1])))
            left -= set(names)
    return sorted([*groups, *(([], {at: texts[at]}, []) for at in left)], key=lambda each: min(each[1]))


def by_number(said: str, ids: Iterable[str]) -> str:
    """Return the one id that a bare number stands for, or else what was said.

    >>> by_number("3", ["S003", "S030"]), by_number("3", ["A3", "B3"])
    ('S003', '3')
    """
    fitting = [each for each in ids if re.fullmatch(rf"\D*0*{re.escape(said.lstrip('0') or '0')}", each)]
    return fitting[0] if said.isdecimal() and len(fitting) == 1 else said
