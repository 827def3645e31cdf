"""The edges that a question names, measured in each run."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.regional.names import BOTH, bare, partners
from nissl.data.acquired.readers.regional.series import Series, ways_to_say
from nissl.data.remembering import remembered
from nissl.designs.acquired import Chosen
from nissl.errors import InputError
from nissl.mri.rest.cleaning import Cleaning
from nissl.mri.rest.edges import Connectivity, connectivity
from nissl.phrases import listed

Edge = tuple[str, str]
# How atlases such as Schaefer's, Gordon's and MSDL spell a network in a region's name.
_IN_NAMES = {
    "default mode": "default|dmn",
    "salience": "sal(ience|ventattn)|ventralatt",
    "dorsal attention": "dors(al)?att",
    "frontoparietal": "cont(rol)?[abc]?(?![a-z])|fronto.?parietal|fpn",
    "sensorimotor": "sommot|s(ensori|omato).?motor",
    "visual": "vis(ual|cent|peri|(?![a-z]))",
    "limbic": "limbic",
}


@dataclass(frozen=True)
class Network:
    """Each run's connectivity between the same `regions`."""

    regions: list[str]
    runs: dict[str, Connectivity]

    def of(self, edges: Sequence[Edge], field: str = "z") -> Floats:
        """Return runs by edges."""
        place = {name: at for at, name in enumerate(self.regions)}
        first, second = np.array([[place[one], place[other]] for one, other in edges]).T
        return np.array([getattr(run, field)[first, second] for run in self.runs.values()], dtype=float)


def network_of(
    chosen: Chosen[Any],
    series_of: Callable[[Acquisition[Any]], Series],
    regions: list[str],
    cleaning: Cleaning,
) -> Network:
    """Return the runs' connectivity. Regions are matched by name, and a run with mostly others is left out."""
    runs = chosen.each(lambda run: _connectivity(run.content, series_of(run).tr, regions, cleaning))
    return Network(regions, runs)


@remembered
def _connectivity(series: Series, tr: float, regions: list[str], cleaning: Cleaning) -> Connectivity:
    frame = series.load()
    is_numbered = all(name.startswith("region") for name in regions)
    if len(set(frame) & set(regions)) < (len({*frame, *regions}) if is_numbered else 0.8 * len(regions)):
        raise InputError(f"It has other regions than most runs: {frame.shape[1]}, against {len(regions)}.")
    cleaned, count = cleaning.apply(frame.reindex(columns=regions).to_numpy(float), replace(series, tr=tr))
    if np.isfinite(cleaned[0]).sum() < 2:
        raise InputError("Its regions are flat, or have gaps.")
    return connectivity(cleaned, count)


def edges_named(regions: Sequence[str], named: Sequence[str], summary: str) -> list[Edge]:
    """Return the edges among the `named` regions, or from them to all others if there is only one."""
    own = _meant(regions, named)
    if summary == "homotopic":
        if not (pairs := [pair for pair in partners(regions) if not own or set(pair) & set(own)]):
            raise InputError("The regions' names do not say which are left and right partners.")
        return pairs
    if len({bare(each) for each in named}) == 1 and not named[0].casefold().startswith(BOTH):
        return [
            (seed, other) for at, seed in enumerate(own) for other in regions if other not in own[: at + 1]
        ]
    groups = [_meant(regions, [each]) for each in named]
    if len(groups) == 2 and not set(groups[0]) & set(groups[1]):
        return [(one, other) for one in groups[0] for other in groups[1]]
    return list(combinations(own or regions, 2))


def regions_of(network: str, regions: Sequence[str]) -> list[str]:
    """Return the regions whose names put them in a network. Raises InputError if none does."""
    form = _IN_NAMES.get(network, re.escape(network))
    if own := [each for each in regions if re.search(f"(?<![a-z])({form})", each, re.I)]:
        return own
    raise InputError(
        f"The regions' names, such as {listed(regions[:3])}, do not say which belong to the {network} network. "
        "Name its regions and ask for their mean connectivity, or use an atlas with networks, such as Schaefer's."
    )


def edges_of_networks(regions: Sequence[str], networks: Sequence[str], named: Sequence[str]) -> list[Edge]:
    """Return the edges within one network, between two, or between one and the `named` regions."""
    sides = [regions_of(each, regions) for each in networks]
    sides += [_meant(regions, named)] if named else []
    if len(sides) > 2:
        raise InputError("Name one network, two networks, or one network and some regions.")
    pairs = product(*sides) if sides[1:] else combinations(sides[0], 2)
    if not (
        edges := list({frozenset(each): (each[0], each[1]) for each in pairs if each[0] != each[1]}.values())
    ):
        raise InputError(f"The {networks[0]} network is one series here. Name another to correlate it with.")
    return edges


def _meant(regions: Sequence[str], named: Sequence[str]) -> list[str]:
    phrases = {bare(phrase): meant for phrase, meant in ways_to_say(regions).items()}
    if unknown := [each for each in named if bare(each) not in phrases]:
        raise InputError(
            f"No region is called {listed(unknown, 'or')}. Name such as {listed(regions, 'or', 8)}."
        )
    return list(dict.fromkeys(region for each in named for region in phrases[bare(each)]))


def name_of(edge: Edge) -> str:
    return f"{edge[0]}–{edge[1]}"


def as_matrix(regions: Sequence[str], values: Mapping[Edge, float]) -> pd.DataFrame:
    place, matrix = {name: at for at, name in enumerate(regions)}, np.full((len(regions),) * 2, np.nan)
    for (one, other), value in values.items():
        matrix[place[one], place[other]] = matrix[place[other], place[one]] = value
    return pd.DataFrame(matrix, list(regions), list(regions))
