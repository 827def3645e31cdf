"""The check in words: for the plan, the answer and the methods."""

from collections.abc import Sequence

from nissl.designs.parameters import Extent
from nissl.designs.robustness.grid import LEAST_SHIFT, Analysis, Checked, Refit, is_wanted
from nissl.findings import ALPHA
from nissl.phrases import counted, listed, number, p_value
from nissl.study.measured import Choice

_MOST_NAMED = 2
_PICKED = "picked as likely to matter most"


def plan_line(choices: Sequence[Choice], unit: str, extent: Extent = "usual") -> str:
    """Return the plan card's line on what will be checked, or "". Without a `unit`, none is left out."""
    options = listed((option for each in choices for option in each.others), most=4)
    parts = [f"with {options}" if options else "", f"without each {unit} in turn" if unit else ""]
    if not is_wanted(extent) or not any(parts):
        return ""
    limit = "" if extent == "full" else ", as far as time allows,"
    return f"Checked afterwards{limit} {', and '.join(filter(None, parts))}"


def sentence(checked: Checked) -> str:
    """Return where the verdict holds, after what it hangs on if it does."""
    analysis = checked.analysis
    variants, omissions = _tested(checked.variants), _tested(checked.omissions)
    if not (variants or omissions):
        why = "too little is left for a test" if checked.variants or checked.omissions else "that is slow"
        return f"Not checked {' or '.join(_checks(checked))}, as {why}."
    named = _causes(checked)
    # A lone variant that turns is better named than counted.
    lone = (
        variants
        if len(variants) == 1 and variants[0].turns and variants[0] not in named and omissions
        else []
    )
    where = ", and ".join(
        filter(None, [_in_variants(checked, [*named, *lone]), _in_omissions(checked, named)])
    )
    if lone and where:
        where += f", but not {change_of(analysis, lone[0])}"
    subject = "" if analysis.headline.passes else "this verdict "
    if analysis.about:
        subject = f"for {analysis.about}, {subject or 'this '}"
    if named:
        kinds = " and on ".join(dict.fromkeys(_kind(analysis, each) for each in named))
        text = f"{subject}hangs on {kinds}: {', and '.join(_outcome(analysis, each) for each in named)}"
        text += f"; it holds {where}" if where else ""
    else:
        clauses = [f"holds {where}"] if where else []
        if turned := [each.found.p for each in (*variants, *omissions) if each.turns and each.found]:
            furthest = p_value(max(turned) if analysis.headline.passes else min(turned))
            clauses.append(f"is a close call, which small changes take as far as {furthest}")
        text = f"{subject or ('' if where else 'this ')}{'; it '.join(clauses)}"
    if checked.is_picked and any(each.turns for each in omissions):
        text += f"; {_of_picked(checked)}"
    if checked.omissions and not omissions:
        text += f"; no {analysis.unit} can be spared for a test without it"
    return f"{text[0].upper()}{text[1:]}."


def offer(checked: Checked, extent: Extent) -> str:
    """Return how to get what the budget left out, or "" if nothing of weight was."""
    analysis, rest = checked.analysis, checked.planned - len(checked.variants)
    is_in_doubt = checked.is_picked and any(each.turns for each in checked.omissions)
    lacks_units = bool(analysis.units) and not checked.omissions
    if extent == "full" or not (rest or lacks_units or is_in_doubt):
        return ""
    more = f"{rest} more" if checked.variants else counted(rest, "variant")
    units = "that" if lacks_units else "more of them"
    return f"Reply “run all variants” for {more if rest else units}, which takes longer."


def method(checked: Checked) -> str:
    """Return what was redone, for a paper's methods."""
    analysis, texts = checked.analysis, []
    if checked.variants:
        changes = [
            f"{listed(used, 'or')} in place of {each.main}"
            for each in analysis.choices
            if (used := [one for one in each.others if _is_used(each.name, one, checked.variants)])
        ]
        how = (
            "alone and combined"
            if any(len(each.options) > 1 for each in checked.variants)
            else "one at a time"
        )
        count = counted(checked.planned, "variant")
        count = count if len(checked.variants) == checked.planned else f"{len(checked.variants)} of {count}"
        texts.append(
            f"The analysis was repeated in {count} fixed beforehand, with these changes, {how}: "
            f"{'; '.join(changes)}."
        )
    if checked.omissions:
        units = counted(len(analysis.units), analysis.unit)
        test = f"test of {analysis.about}" if analysis.about else "main test"
        if checked.is_picked:
            texts.append(
                f"The {test} was repeated without {len(checked.omissions):,} of the {units}, one at a time, "
                f"picked by {analysis.ranking} as likely to matter most. The others were not left out."
            )
        else:
            texts.append(f"The {test} was repeated without each of the {units} in turn.")
    texts.extend(_other_tests(checked))
    if failed := sum(not each.found for each in (*checked.variants, *checked.omissions)):
        texts.append(f"No test was possible in {failed:,} of these repeats.")
    texts.append(
        f"A result was said to hang on a change that took p across {ALPHA}, or reversed a significant effect, and "
        f"moved the signed normal score of the uncorrected p by at least {LEAST_SHIFT}. "
        "The reported result is that of the main analysis."
    )
    return " ".join(texts)


def _other_tests(checked: Checked) -> list[str]:
    """Return a sentence on the repeats that came to another test than the main analysis, if any did."""
    analysis, parts = checked.analysis, []
    tests = [each.found.test for each in (*checked.variants, *checked.omissions) if each.found]
    for test in dict.fromkeys(each for each in tests if each != analysis.headline.test):
        variants, omissions = (
            [each for each in own if each.found and each.found.test == test]
            for own in (checked.variants, checked.omissions)
        )
        places = [change_of(analysis, each) for each in variants]
        if len(variants) > 1:
            places = [f"in {counted(len(variants), 'variant')}"]
        if omissions:
            places.append(f"in {counted(len(omissions), 'repeat')} without one {analysis.unit}")
        parts.append(f"{test} ({listed(places)})")
    if not parts:
        return []
    return [
        "Each repeat chose its test anew by the same rules, including whether to pool the groups' errors. "
        f"The main test ({analysis.headline.test}) thus gave way to: {'; '.join(parts)}."
    ]


def change_of(analysis: Analysis, refit: Refit) -> str:
    """Return such as "with a rank test" or "without mouse m7"."""
    if refit.options:
        return f"with {listed(refit.options.values())}"
    name = analysis.unit_in_words(refit.unit) if analysis.unit_in_words else f"{analysis.unit} {refit.unit}"
    return f"without {name}"


def _is_used(name: str, option: str, variants: Sequence[Refit]) -> bool:
    return any(each.options.get(name) == option for each in variants)


def _tested(refits: Sequence[Refit]) -> list[Refit]:
    return [each for each in refits if each.found]


def _checks(checked: Checked) -> list[str]:
    kinds = {
        "with other choices": checked.planned,
        f"without any {checked.analysis.unit}": checked.analysis.units,
    }
    return [text for text, is_planned in kinds.items() if is_planned]


def _in_variants(checked: Checked, named: Sequence[Refit]) -> str:
    variants = _tested(checked.variants)
    held, total = sum(not each.turns for each in variants), len(variants)
    if all(each in named for each in variants):
        return ""
    if held == total <= _MOST_NAMED:
        return " and ".join(change_of(checked.analysis, each) for each in variants)
    tried = " tried" if len(checked.variants) < checked.planned else ""
    return f"in {'all' if held == total else f'{held} of'} {counted(total, 'variant')}{tried}"


def _in_omissions(checked: Checked, named: Sequence[Refit]) -> str:
    analysis, omissions = checked.analysis, _tested(checked.omissions)
    turned, total, everyone = [each for each in omissions if each.turns], len(omissions), len(analysis.units)
    if all(each in named for each in omissions):
        return ""
    if total == everyone and all(each in named for each in turned):
        return f"without any {'other' if turned else 'one'} {analysis.unit}"
    if not checked.is_picked:
        return f"in {total - len(turned):,} of {counted(total, 'repeat')} without one {analysis.unit}"
    if turned:
        return ""
    tried = f"{'any one of the' if total > 1 else 'the'} {counted(total, analysis.unit)} tried"
    return f"without {tried} (of {everyone:,}, {_PICKED})"


def _of_picked(checked: Checked) -> str:
    """Return how many of the picked units turn the verdict. That is a lower bound for all, and no share of them."""
    analysis, turned = checked.analysis, sum(each.turns for each in checked.omissions)
    tried = len(checked.omissions)
    return (
        f"at least {turned:,} of the {counted(len(analysis.units), analysis.unit)} "
        f"{'turns it if' if turned == 1 else 'each turn it if'} left out "
        f"(only {tried:,} {'was' if tried == 1 else 'were'} tried, {_PICKED})"
    )


def _causes(checked: Checked) -> list[Refit]:
    """Return the unit and the simplest changes that turn the verdict most."""
    omissions, variants = (
        sorted((each for each in own if each.is_decisive), key=lambda each: (len(each.options), -each.shift))
        for own in (checked.omissions, checked.variants)
    )
    singles = [each for each in variants if len(each.options) == 1]
    return [*omissions[:1], *(singles or variants[:1])][:_MOST_NAMED]


def _kind(analysis: Analysis, refit: Refit) -> str:
    if not refit.options:
        return f"one {analysis.unit}"
    return "a choice" if len(refit.options) == 1 else "a combination of choices"


def _outcome(analysis: Analysis, refit: Refit) -> str:
    assert refit.found
    quantity = refit.found.quantity or analysis.quantity
    is_symbol = len(quantity.split()[0]) <= 2
    value = f"{number(refit.found.value)} ({p_value(refit.found.p)})"
    return f"{change_of(analysis, refit)}, {'' if is_symbol else 'the '}{quantity} is {value}"
