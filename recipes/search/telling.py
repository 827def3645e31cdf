"""A search's lines on the plan card, and its findings, figure and answer."""

from typing import Any

from nissl import figures, output
from nissl.designs import verdicts
from nissl.errors import NisslError
from nissl.figures import saving
from nissl.findings import ALPHA, Finding, Reported, Statement
from nissl.model_cache import cards
from nissl.phrases import counted, evidence, in_paper, listed, number
from nissl.recipes.search import choices
from nissl.recipes.search.choices import METRICS, REFERENCE, Contender, Searching
from nissl.recipes.search.conduct import NOT_FETCHED, Conduct
from nissl.recipes.search.study import SearchStudy
from nissl.selection.rows import Selection
from nissl.stats import Null
from nissl.stats.prediction.held_out import FEWEST_TO_SEAL, HeldOutEstimate, Scored, can_seal, sealed_rows
from nissl.stats.prediction.search import PENALTIES, LeaderboardEntry, Search, fit, in_order

_REFERENCES = {"eeg": "band power and Riemannian covariances", "spikes": "spike counts"}


def details(
    modality: str, asked: Searching, groups: Selection, null: Null, cautions: dict[str, list[str]]
) -> list[str]:
    models = choices.ranked(modality, asked.models, cautions)
    ready = [card for card in models if choices.is_fetched(card)]
    absent = listed(card.title for card in models if card not in ready)
    bar = f"{asked.threshold:g}" if asked.threshold else "the reference"
    lines: list[object] = [
        f"Reference: a tuned ridge classifier on {_REFERENCES[modality]}",
        ready
        and f"Then {listed((card.title for card in ready), 'and then')}, until one beats {bar} in "
        f"{METRICS[asked.metric_for(len(groups.names))]}",
        absent and f"Not fetched, so not tried: {absent}",
        *(text for card in ready for text in cautions[card.name]),
    ]
    if asked.rounds and can_seal(groups.labels, null):
        sealed = counted(len(sealed_rows(groups.labels)), groups.unit)
        lines.append(
            f"If none passes, the Controller tries more, for up to {counted(asked.rounds, 'round')}. "
            f"{sealed} are sealed first, and score the final choice once"
        )
    else:
        lines.append(f"The choice is made anew inside each of {asked.folds} folds")
        lines.append(
            asked.rounds
            and f"No Controller: sealing a share needs {FEWEST_TO_SEAL} in each group, not in runs"
        )
    return [line for line in lines if line and isinstance(line, str)]


def report(study: SearchStudy, asked: Searching) -> Statement:
    conduct = Conduct(study, asked)
    design = conduct.design
    found = conduct.search(design)
    scored = Scored(found.scores, design, study.null)
    tested = study.groups.drop([row not in design.tested for row in range(len(study.groups.labels))], "")
    statement = verdicts.report_decoding(scored.decoding, tested, study.signal, _protocol(conduct))
    winner = max(found.entries, key=lambda entry: entry.chosen)
    comparison, gain = _against_reference(conduct, found, scored, winner)
    if conduct.sealed:
        statement = _with_everyone(conduct, statement)
    text = [statement.text, comparison, _other_scores(scored, study.groups.names)]
    text += [_against_untrained(conduct, scored, winner), _advice(conduct, found, winner, gain)]
    _list_all(conduct, found)
    study.report()
    _record_methods(conduct, found)

    figure, (board, mistakes, null) = figures.panels(3, height=max(3.9, 1.2 + 0.36 * len(found.entries)))
    figures.caption(figure, f"A search for the best classifier of {listed(study.groups.names)}.")
    figures.plot_leaderboard(board, found, METRICS[design.metric])
    figures.plot_confusion(mistakes, scored.decoding.confusion, study.groups.names)
    figures.plot_null(null, scored.decoding)
    saving.save_figure(figure, "search")
    tested.save_scores(scored.scores)
    return statement.model_copy(update={"text": " ".join(filter(None, text))})


def _record_methods(conduct: Conduct, found: Search) -> None:
    study, asked, design = conduct.study, conduct.asked, conduct.design
    tried = [entry.name for entry in found.entries[1:] if entry.score is not None]
    if conduct.weights:
        uncleaned = (
            ", from recordings without the removal of noisy channels and blinks"
            if study.modality == "eeg"
            else ""
        )
        output.method(
            "measure",
            f"Pretrained models gave further features{uncleaned}: {'; '.join(conduct.weights.values())}.",
            software=["torch"],
        )
    if written := [each.feature for each in asked.steering if each.code]:
        output.method(
            "measure",
            f"Code that a language model wrote, blind to the labels, gave the features {listed(written)}.",
        )
    units, bar = (
        counted(len(design.tested), study.groups.unit),
        f"{asked.threshold:g}" if asked.threshold else "the reference",
    )
    queue = (
        f"After the reference came {listed(tried, most=30)}, in turn until one beat {bar}. The best was kept."
    )
    if conduct.sealed:
        scoring = f"Before the search, {units} were sealed. They scored the final choice once, with their labels under"
    else:
        scoring = f"The whole search ran inside each of {asked.folds} folds of {units}, and again under"
    null = (
        study.null.in_words()
        if len(study.null.orders)
        else "no permutation, since the labels came in too few runs"
    )
    output.method(
        "statistics",
        "Each candidate was a class-balanced ridge classifier on standardised features. Its features and its penalty "
        f"({listed((f'{each:g}' for each in sorted(PENALTIES)), 'or')} times the total variance) were tuned for "
        f"{METRICS[design.metric]} by cross-validation within the training rows. "
        f"{queue if tried else 'Only the reference was tried.'} {study.method} {scoring} {null}.",
        cites=["varma2006"],
    )


def _protocol(conduct: Conduct) -> str:
    groups = conduct.study.groups
    if not conduct.sealed:
        return f"{conduct.study.method} The choice of model was made inside each fold."
    others = counted(len(groups.labels) - len(conduct.design.tested), groups.unit)
    return f"{conduct.study.method} These were sealed before the search, which used {others} instead."


def _with_everyone(conduct: Conduct, statement: Statement) -> Statement:
    """Report the reference on all units. A sealed share is small, and nobody steered the reference."""
    plain = Conduct(conduct.study, conduct.asked.model_copy(update={"rounds": 0, "steering": []}))
    scores = in_order(
        fit(plain.candidate(Contender(sources=[REFERENCE])), plain.design).held_out, plain.design
    )
    whole = Scored(scores, plain.design, conduct.study.null).decoding
    estimate = HeldOutEstimate(whole.balanced_accuracy, whole.interval)
    finding = _record("reference_on_all_units", estimate, whole.n, p=whole.p, chance=whole.chance)
    everyone = counted(whole.n, conduct.study.groups.unit)
    text = f"{statement.text} Cross-validated over all {everyone}, the reference alone scores {evidence(finding)}."
    is_missed = (whole.p or 1) < ALPHA and not statement.verdict.startswith("Yes")
    return Statement(verdict="Too few were sealed to tell." if is_missed else statement.verdict, text=text)


def _record(name: str, estimate: HeldOutEstimate, n: int, **more: Any) -> Finding:
    return output.record(name, estimate.value, interval=estimate.interval, n=n, **more)


def _against_reference(
    conduct: Conduct, found: Search, scored: Scored, winner: LeaderboardEntry
) -> tuple[str, HeldOutEstimate]:
    metric, count, splits = conduct.design.metric, len(scored.truth), len(conduct.design.splits)
    reference = f"the classical reference ({_REFERENCES[conduct.study.modality]})"
    gain = scored.gain(metric, found.reference_scores[0])
    if found.entries[0].chosen == splits:
        rivals = sum(entry.score is not None for entry in found.entries[1:])
        outcome = (
            f"none of {counted(rivals, 'other candidate')} beat it" if rivals else "nothing else could run"
        )
        return f"This is the score of {reference}: {outcome}.", gain
    own = Scored(found.reference_scores, conduct.design, conduct.study.null).estimate(metric)
    baseline = _record(f"reference_{metric}", own, count)
    difference = _record(f"{metric}_gain_over_reference", gain, count)
    picks = sorted((entry for entry in found.entries if entry.chosen), key=lambda entry: -entry.chosen)
    chose = (
        listed(f"{each.name} in {counted(each.chosen, 'fold')}" for each in picks)
        if splits > 1
        else winner.name
    )
    paragraph = (
        f"The search chose {chose}. The classical reference had a {METRICS[metric]} of {in_paper(baseline)}, and the "
        f"search gained {in_paper(difference)}."
    )
    output.report(Reported(results=[paragraph]))
    return (
        f"The search chose {chose}. On the same units {reference} has a {METRICS[metric]} of "
        f"{number(baseline.value)}, so the search gains {evidence(difference)}."
    ), gain


def _other_scores(scored: Scored, names: list[str]) -> str:
    count = len(scored.truth)
    overall = [
        f"{METRICS[metric]} {number(_record(metric, scored.estimate(metric), count).value)}"
        for metric in ("accuracy", "macro_f1", "auroc")
    ]
    recalls = [
        f"{number(_record(f'recall {name}', scored.recall(at), int(sum(scored.truth == at))).value)} for {name}"
        for at, name in enumerate(names)
    ]
    called = {f"called {name}": scored.decoding.confusion[:, at] for at, name in enumerate(names)}
    output.save_table({"truly": names, **called}, "confusion")
    return f"Also: {', '.join(overall)}; recall {listed(recalls)}."


def _against_untrained(conduct: Conduct, scored: Scored, winner: LeaderboardEntry) -> str:
    """Compare with untrained weights. A spike model meets new units, so its gain may owe nothing to pretraining."""
    contender = _contender(conduct, winner)
    if conduct.study.modality != "spikes" or not set(contender.sources) & cards.CARDS.keys():
        return ""
    design = conduct.design
    try:
        trained, control = (
            in_order(fit(conduct.candidate(contender, untrained), design).held_out, design)
            for untrained in (False, True)
        )
    except NisslError as error:
        return f"The control with random weights gave no score: {error}."
    gain = Scored(trained, design, conduct.study.null).gain(design.metric, control[0])
    finding = _record(f"{design.metric}_gain_from_pretraining", gain, len(scored.truth))
    return f"Over the same network with random weights, {contender.name} gains {evidence(finding)}."


def _advice(conduct: Conduct, found: Search, winner: LeaderboardEntry, gain: HeldOutEstimate) -> str:
    problems = [entry.problem for entry in found.entries if entry.problem]
    advice = []
    if gain.interval[0] > 0 and winner is not found.entries[0]:
        advice.append(f"use {winner.name}, and confirm it on new data")
    elif any(entry.score is not None for entry in found.entries[1:]):
        advice.append("keep the simpler reference, as nothing was shown to beat it")
    if absent := [entry.name for entry in found.entries if entry.problem == NOT_FETCHED]:
        advice.append(
            f"run `nissl models fetch` for {listed(absent)}, which are not fetched and were not tried"
        )
    if any("timed out" in problem for problem in problems):
        advice.append("give the models that timed out more minutes, or a GPU")
    if conduct.sealed and len(conduct.design.tested) < 100:
        advice.append("a fixed queue (no Controller) scores every unit, and gives a narrower interval")
    return f"Recommended: {'; '.join(advice)}." if advice else ""


def _list_all(conduct: Conduct, found: Search) -> None:
    outcomes = [
        entry.problem.rstrip(".") or ("not needed" if entry.score is None else number(entry.score))
        for entry in found.entries
    ]
    lines = "; ".join(f"{entry.name}: {text}" for entry, text in zip(found.entries, outcomes, strict=True))
    metric = METRICS[conduct.design.metric]
    output.note(
        f"Leaderboard, in {metric} on the training units. These scores steered the search, and are too high as "
        f"estimates. Threshold {number(found.threshold)}, {'passed' if found.passed else 'not passed'}. {lines}."
    )
    for count, each in enumerate(conduct.asked.steering, 1):
        output.note(f"In round {count} the Controller chose {each.action.capitalize()}: {each.diagnosis}")
    if conduct.weights:
        output.note(f"{'; '.join(conduct.weights.values())}.")
    chosen = {name for entry in found.entries if entry.chosen for name in _contender(conduct, entry).sources}
    for name, warnings in conduct.warnings.items():
        for text in warnings:
            (output.caveat if name in chosen else output.note)(text)
    for entry in found.entries:
        if entry.problem not in ("", NOT_FETCHED):
            output.caveat(f"{entry.name} has no score: {entry.problem.rstrip('.')}.")
    table = {
        "candidate": [entry.name for entry in found.entries],
        f"{metric} on training units": [entry.score for entry in found.entries],
        "times chosen": [entry.chosen for entry in found.entries],
        "outcome": [
            text if entry.score is None else "scored"
            for entry, text in zip(found.entries, outcomes, strict=True)
        ],
    }
    output.save_table(table, "leaderboard")


def _contender(conduct: Conduct, entry: LeaderboardEntry) -> Contender:
    return next((each for each in conduct.queue if each.name == entry.name), Contender(sources=[REFERENCE]))
