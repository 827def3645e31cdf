"""Distance, speed, time in zones, freezing and the distance between animals, from tracked points."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import nissl
from nissl.findings import Preview, Statement
from nissl.phrases import listed
from nissl.pose.parameters import PoseParameters

if TYPE_CHECKING:
    import pandas as pd

    from nissl.designs.acquired import Chosen
    from nissl.pose.cleaning import Animal
    from nissl.study.measured import Measured
    from nissl.study.variables import Variable

_TRACK, _MINUTE = "track", "minute"


class Parameters(PoseParameters):
    """Those of a pose, with those of a design."""


def _animals(chosen: "Chosen[Any]", video: Any, parameters: Parameters) -> "dict[str, Animal]":
    from nissl.errors import InputError
    from nissl.pose import cleaning, measures

    needs_rate = bool(measures.TIMED & set(measures.named(parameters)) or parameters.start or parameters.stop)
    needs_rate |= bool(parameters.time_bin)
    animals = cleaning.animals_in(video.content, chosen.data, parameters.without_design(), needs_rate)
    if video.factors:
        animals = {track: each for track, each in animals.items() if track in chosen.levels(video, _TRACK)}
    if not animals:
        raise InputError("It has no usable track of that name.")
    return animals


def _first(chosen: "Chosen[Any]", parameters: Parameters) -> "tuple[str, dict[str, Animal]]":
    """Return the first video that can be used, which settles the units and raises what must be asked."""
    from nissl.errors import Ambiguous, InputError

    problems = []
    for name, video in chosen.acquisitions.items():
        try:
            return name, _animals(chosen, video, parameters)
        except Ambiguous:
            raise
        except InputError as error:
            problems.append(f"{name}: {error}")
    raise InputError(problems[0])


def _outcomes(animals: "dict[str, Animal]", parameters: Parameters) -> "list[Variable]":
    import numpy as np

    from nissl.pose import measures

    first = next(iter(animals.values()))
    names = measures.named(parameters)
    if not (parameters.measures or "zone" in names):
        is_plane = np.nanstd(first.position, axis=0).all()
        usual = {"distance": True, "speed": first.rate, "centre": is_plane, "separation": len(animals) > 1}
        usual["speed"] = usual["speed"] and not parameters.asks_for_design
        names = list(dict.fromkeys([*(name for name, is_possible in usual.items() if is_possible), *names]))
    return [measures.variable(name, first.unit) for name in names]


def _measured(
    chosen: "Chosen[Any]", rows: "dict[str, pd.DataFrame]", outcomes: "list[Variable]", parameters: Parameters
) -> "Measured":
    """Return the table for a design. Animals of one video act on each other, so they count as one unless compared."""
    names = [each.name for each in outcomes]
    tables = {}
    for name, own in rows.items():
        own = own.rename(columns={"lost": "share of frames lost"})
        own = own.drop(columns="frames", errors="ignore") if parameters.time_bin else own
        screened = list(own.columns.intersection(["share of frames lost", "frames"]))
        apart = [_TRACK] if _TRACK in parameters.design_columns else []
        if apart := apart + ([_MINUTE] if parameters.time_bin else []):
            tables[name] = own.groupby(apart, sort=False)[[*names, *screened]].mean().reset_index()
        else:
            tables[name] = own[[*names, *screened]].mean().to_frame().T
    row = _TRACK if _TRACK in parameters.design_columns else "recording"
    row = "time bin" if parameters.time_bin else row
    return replace(chosen.measured(tables, outcomes, row), screened=screened)


def _asked(chosen: "Chosen[Any]", outcomes: "list[Variable]", parameters: Parameters) -> Parameters:
    names = [each.name for each in outcomes if each.name not in parameters.design_columns]
    update: dict[str, Any] = {"measures": names}
    if parameters.time_bin:
        update |= {"factors": [*parameters.factors, _MINUTE]} if parameters.target else {"target": _MINUTE}
    return chosen.asked(parameters).model_copy(update=update)


def _is_tested(chosen: "Chosen[Any]", parameters: Parameters) -> bool:
    if parameters.time_bin and len(chosen.acquisitions) > 2:
        return True
    return parameters.asks_for_design and (
        parameters.analysis != "describe" or bool(parameters.design_columns)
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    import pandas as pd

    from nissl.designs import analysing
    from nissl.designs.acquired import choose
    from nissl.pose import measures, reporting

    chosen = choose(data, "pose", parameters.where)
    if not chosen.is_downloaded:
        return chosen.card("Measure movement", [])
    name, animals = _first(chosen, parameters)
    outcomes = _outcomes(animals, parameters)
    measures.measure(
        animals, [each.name for each in outcomes], parameters.without_design()
    )  # Refuses what cannot be measured.
    design, bins = None, pd.DataFrame(index=[0])
    if parameters.time_bin:
        bins = measures.in_bins(animals, [each.name for each in outcomes], parameters.without_design())[
            [_MINUTE]
        ].drop_duplicates()
    if _is_tested(chosen, parameters):
        tracks = {own: chosen.levels(each, _TRACK) or [""] for own, each in chosen.acquisitions.items()}
        rows = {own: pd.DataFrame({_TRACK: each}).merge(bins, how="cross") for own, each in tracks.items()}
        rows = chosen.stand_in(rows, outcomes)
        design = analysing.preview(
            _measured(chosen, rows, outcomes, parameters), _asked(chosen, outcomes, parameters)
        )
    first = next(iter(animals.values()))
    details = [
        f"Follows {reporting.followed(first)}, in {first.unit}, "
        + (f"at {first.rate:.4g} frames a second" if first.rate else "with no frame rate"),
        f"Points with a confidence under {_cutoff(chosen, name, parameters):g} and jumps are dropped",
    ]
    if measures.OF_THE_ARENA & {each.name for each in outcomes}:
        details.append("The arena is taken to be the area that the animal reached")
    return chosen.card(f"Measure the {listed((each.shown for each in outcomes), most=3)}", details, design)


def _cutoff(chosen: "Chosen[Any]", name: str, parameters: Parameters) -> float:
    return parameters.cutoff or float(chosen.acquisitions[name].content.cutoff)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.data.acquired.ahead import measured_ahead
    from nissl.designs.acquired import choose
    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals
    from nissl.errors import InputError
    from nissl.pose import figures, measures, reporting

    chosen = choose(data, "pose", parameters.where)
    name, animals = _first(chosen, parameters)
    outcomes, first = _outcomes(animals, parameters), next(iter(animals.values()))
    names, cutoff = [each.name for each in outcomes], _cutoff(chosen, name, parameters)

    def measure(video: Any) -> "tuple[pd.DataFrame, pd.DataFrame]":
        own = _animals(chosen, video, parameters)
        animal = next(iter(own.values()))
        if animal.unit != first.unit or (measures.TIMED & set(names) and not animal.rate):
            raise InputError(f"It is not in the units of {name}.")
        if reporting.followed(animal) != reporting.followed(first):
            nissl.note(f"In {video.name}, {reporting.followed(animal)} is followed instead.")
        if lost := [each for each in chosen.levels(video, _TRACK) if each not in own]:
            nissl.exclude(len(lost), "track", f"lost in over half of the frames of {video.name}")
        asked = parameters.without_design()
        whole = measures.measure(own, names, asked)
        return whole, measures.in_bins(own, names, asked) if parameters.time_bin else whole

    both = chosen.each(measured_ahead(chosen.acquisitions, measure))
    found, binned = ({name: own[at] for name, own in both.items()} for at in (0, 1))
    rows = pd.concat(found, names=["recording", None]).reset_index(0).reset_index(drop=True)
    chosen.report(with_exclusions=not _is_tested(chosen, parameters))
    reporting.record_method(animals, names, cutoff, parameters)
    if _is_tested(chosen, parameters):
        measured = _measured(chosen, binned, outcomes, parameters)
        statement = analyse(measured, _asked(chosen, outcomes, parameters), warn_if_no_animals)
    else:
        statement = reporting.describe(rows, outcomes, first, parameters)
    if parameters.time_bin:
        course = pd.concat(binned, names=["recording", None]).reset_index(0)
        nissl.save_table(course[["recording", _TRACK, _MINUTE, *names]], "time_bins")
        if not _is_tested(chosen, parameters):
            text = f"{reporting.by_bin(course, outcomes, parameters)} {statement.text}"
            statement = statement.model_copy(update={"text": text})
    reporting.warn(rows, names, first, parameters)
    # A design draws the recordings in their groups.
    drawn = rows[rows["recording"] == name] if _is_tested(chosen, parameters) else rows
    nissl.save_figure(figures.pose_figure(name, animals, drawn, outcomes, parameters), "paths")
    about = ["recording", *([_TRACK] if rows[_TRACK].nunique() > 1 else [])]
    table = rows[list(dict.fromkeys([*about, *names, "unsure", "outside", "lost", "frames", "seconds"]))]
    nissl.save_table(table.dropna(axis=1, how="all").assign(length_unit=first.unit), "movement")
    return statement
