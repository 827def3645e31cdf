"""A CEBRA embedding of each recording, aligned across animals and judged on held-out time."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.extras import require
from nissl.findings import Preview, Statement
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import Amount
from nissl.traces.parameters import LabelChoice

if TYPE_CHECKING:
    from nissl.traces.sources import TraceSource

MOST_RECORDINGS = 30


class Parameters(LabelChoice):
    dimensions: Annotated[int, Amount(("dimensions", "dims", "dimensional", "d", "latents"))] = Field(
        8, ge=2, le=64, description="Dimensions of the embedding"
    )
    steps: Annotated[int, Amount(("steps", "iterations", "iters", "epochs"))] = Field(
        500, ge=10, le=20_000, description="Training steps for each network"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.imaging.targets import find_aim
    from nissl.traces.activity import previewed

    require("models", "A CEBRA embedding")
    sources = _sources(data, parameters)
    aim = find_aim(data, sources, parameters)
    cards = [previewed(source, "", [], using) for source, using in zip(sources, aim.columns, strict=True)]
    method = (
        "Trained on the first 65% of each recording and judged on its last 30%, beside a shuffled control"
    )
    return aim.added_to(
        Preview(
            title=f"CEBRA embedding, guided by {aim.name or 'time alone'}",
            unit="animal" if len(sources) > 1 else cards[0].unit,
            details=[*(line for card in cards for line in card.details), *aim.details, method],
            files=[file for card in cards for file in card.files],
            parts=sorted({part for card in cards for part in card.parts}),
        )
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.imaging import embedding, figures
    from nissl.imaging.decoding import verdict_on
    from nissl.imaging.targets import find_aim

    sources = _sources(data, parameters)
    aim, animals = find_aim(data, sources, parameters), [each.animal or each.name for each in sources]
    activities = aim.read()
    guides = embedding.guides_for(activities)
    metric, aligning = guides[0].metric, bool(aim.name) and len(set(animals)) > 1

    table, scores, shown = pd.DataFrame(), {}, {}
    for control in ("", " shuffled"):
        found = [
            embedding.embed(each.values, guide, parameters.dimensions, parameters.steps, bool(control))
            for each, guide in zip(activities, guides, strict=True)
        ]
        scores[control] = pd.DataFrame(map(embedding.judge, found, guides))
        table[f"own{control}"] = scores[control]["value"]
        shown[control] = (
            embedding.align(found, guides) if aligning else list(map(embedding.Guide.rows, guides, found))
        )
        if aligning:
            table[f"transferred{control}"] = embedding.transfer(shown[control], guides, animals)
    table["chance"] = scores[""]["chance"]

    by_animal = table.assign(lead=scores[""]["lead"]).groupby(animals).mean()
    count, chance = len(by_animal), by_animal["chance"].mean()
    if len(sources) == 1:
        [own] = scores[""].to_dict("records")
        score = nissl.record(
            metric, own["value"], interval=own["interval"], p=own["p"], n=own["n"], chance=chance
        )
    else:
        mean, low, high = map(float, nissl.stats.mean_interval(by_animal["own"]))
        p = embedding.across_animals(by_animal["lead"].to_numpy()) if aim.name else None
        interval = (low, min(high, 1)) if count > 1 else None
        score = nissl.record(metric, mean, interval=interval, p=p, n=count, chance=chance)
        if not all(each.animal for each in sources):
            nissl.caveat("The files name no animals, so each recording is taken to be a different one.")
    shuffled = nissl.record("shuffled_control", by_animal["own shuffled"].mean(), n=count)
    where = "this one recording" if len(sources) == 1 else counted(count, "animal")
    text = (
        f"In {where}, an embedding guided by {aim.name or 'time alone'} has a held-out "
        f"{'R²' if metric == 'r2' else metric.replace('_', ' ')} of {evidence(score)}. "
        f"Trained on shuffled frames, it scores {number(shuffled.value)}."
    )
    if aligning:
        moved = nissl.record(
            "transfer_between_animals", by_animal["transferred"].mean(), n=count, chance=chance
        )
        mock = nissl.record("shuffled_transfer", by_animal["transferred shuffled"].mean(), n=count)
        text += f" Aligned and read out from the other animals, it scores {number(moved.value)}"
        text += f" (shuffled: {number(mock.value)})."
        nissl.caveat(
            "The same labels give networks similar shapes, so aligning does not prove a shared code."
        )
    if score.p is None:
        text += " There is no p: a test needs a target that changes often, and one recording or five animals."

    scale = "R²" if metric == "r2" else metric.replace("_", " ")
    test = "signed-rank test" if sources[1:] else "shift test" if metric == "r2" else "permutation test"
    if sources[1:]:
        nissl.method(
            "statistics",
            "Scores were averaged within each animal, and their mean had a t interval over animals.",
        )
    write_up.results(
        f"In {where.replace('this ', '')}, the embedding guided by {aim.name or 'time alone'} had a held-out "
        f"{scale} of {write_up.tabled(f'Held-out {scale}', score, test)}, and the shuffled control of "
        f"{write_up.mean_and_spread(by_animal['own shuffled'], 'animal')}.",
        "Read out from the other animals after alignment, it was "
        f"{write_up.mean_and_spread(by_animal['transferred'], 'animal')}."
        if aligning
        else "",
    )

    # Embeddings that are not aligned share no axes, so only the first is drawn.
    drawn = slice(None if aligning else 1)
    nissl.save_figure(figures.embedding_figure(shown[""][drawn], guides[drawn], aim.name, table), "embedding")
    nissl.save_table(table.assign(recording=[each.name for each in sources], p=scores[""]["p"]), "scores")
    rows = (
        pd.DataFrame(own).add_prefix("latent ").assign(recording=source.name, target=guide.values)
        for own, source, guide in zip(shown[""], sources, guides, strict=True)
    )
    nissl.save_table(pd.concat(rows), "embedding")
    return Statement(verdict=verdict_on(score) if aim.name else "Embedded, without a test.", text=text)


def _sources(data: "nissl.Dataset", parameters: Parameters) -> "list[TraceSource]":
    from nissl.imaging.embedding import FEWEST_FRAMES
    from nissl.traces.activity import find_sources

    sources = find_sources(data, parameters)
    if len(sources) > MOST_RECORDINGS:
        raise InputError(
            f"This takes up to {MOST_RECORDINGS} recordings, not {len(sources)}. Say which to use."
        )
    if short := [each.name for each in sources if each.samples < FEWEST_FRAMES]:
        raise InputError(
            f"An embedding needs {FEWEST_FRAMES} frames, and there are fewer in {listed(short)}."
        )
    return sources
