"""The nights and stages that a question means, and the way from their measures to an answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.ahead import measured_ahead
from nissl.data.acquired.readers.sleep.night import Night, coding_of
from nissl.data.acquired.readers.sleep.stages import NREM, STAGES
from nissl.data.channels import site
from nissl.data.dataset import Dataset
from nissl.data.signals.recordings import Recording
from nissl.designs import analysing
from nissl.designs.acquired import Chosen, choose
from nissl.designs.files import warn_if_no_animals
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.figures import saving
from nissl.findings import Preview, Statement
from nissl.parameters import Condition
from nissl.phrases import counted, listed, number
from nissl.sleep import signals, staging
from nissl.sleep.parameters import SleepParameters
from nissl.stats import mean_interval
from nissl.study.measured import Measured
from nissl.study.variables import Variable

STAGE = "stage"
AUTOMATIC = (
    "No person has checked the automatic stages. YASA's classifier was trained on whole nights of "
    "human sleep, and is least sure of N1."
)
_FEWEST_TO_TEST = 3
_HOUR = 3600

Value = TypeVar("Value")
Sleep = Acquisition[Night]
Rows = Mapping[str, pd.DataFrame]
Parts = dict[str, tuple[str, ...]]
"""What is measured apart, each with the stages that it is made of."""


def _without_eeg(night: Sleep) -> Sleep:
    """Return a night whose files are only its table of stages, if it has one, so that no EEG is fetched for nothing."""
    recording = night.content.recording
    if not (recording and night.content.scoring):
        return night
    tables = [file for file in night.files if file not in recording.files]
    if not night.content.scored_in:
        tables = [file for file in recording.sidecars.files if file.name.endswith("events.tsv")][-1:]
    # A hypnogram in EDF is set against the start that its recording states.
    is_enough = tables and all(file.suffix.lower() != ".edf" for file in tables)
    return replace(night, files=tables) if is_enough else night


@dataclass
class SleepStudy:
    """`nrem` are the stages that make up NREM sleep for the measure at hand."""

    chosen: Chosen[Night]
    asked: SleepParameters
    is_automatic: bool
    needs_eeg: bool
    nrem: tuple[str, ...]
    _bouts: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset, asked: SleepParameters, needs_eeg: bool) -> "SleepStudy":
        """Choose the nights, and ask about what they leave in doubt. Scored and automatic stages are never mixed."""
        chosen: Chosen[Night] = choose(data, "sleep", asked.where)
        nights = [each.content for each in chosen.acquisitions.values()]
        is_automatic = asked.staging == "automatic" or not any(each.scoring for each in nights)
        # Spectra and waves leave out N1, as is usual.
        nrem = ("N2", "N3", NREM) if needs_eeg else ("N1", "N2", "N3", NREM)
        if not (needs_eeg or is_automatic):
            chosen.acquisitions = {name: _without_eeg(each) for name, each in chosen.acquisitions.items()}
        study = cls(chosen, asked, is_automatic, needs_eeg, nrem)
        if chosen.is_downloaded:
            chosen.each(study._check)
        return study

    def _check(self, night: Sleep) -> None:
        if self.needs_eeg or self.is_automatic:
            self.recording(night)
        if night.content.scoring or not self.is_automatic:
            self._in_stretch(self.scored(night))
        if self.needs_eeg or self.is_automatic:
            recording = self.recording(night)
            if self.is_automatic:
                staging.require_stageable(recording)
            elif self.scored(night)["start"].min() >= recording.header.seconds:
                raise InputError("The hypnogram begins after the EEG ends, so they are not on one clock.")
            channels = self.channels(night)
            with recording.opening() as (opened, _):
                signals.factors_of(recording, opened, channels, self.chosen.data.stated(signals.UNIT_FACT))

    def recording(self, night: Sleep) -> Recording:
        if not night.content.recording:
            raise InputError("This needs EEG, and no recording is named like the hypnogram.")
        return night.content.recording

    def channels(self, night: Sleep) -> list[str]:
        return signals.channels_of(self.recording(night).header, self.asked.channels)

    def each(self, measure: Callable[[signals.Source, pd.DataFrame], Value]) -> dict[str, Value]:
        """Return a measure of each night's EEG and bouts."""
        unit = self.chosen.data.stated(signals.UNIT_FACT)

        def measured(night: Sleep) -> Value:
            is_on_clock = bool(night.content.scored_in) and not self.is_automatic
            return measure(
                signals.Source(night.content, self.channels(night), unit, is_on_clock), self.bouts(night)
            )

        # The classifier's threads would not survive a fork.
        self.chosen.each(self.bouts)
        return self.chosen.each(measured_ahead(self.chosen.acquisitions, measured))

    def scored(self, night: Sleep) -> pd.DataFrame:
        facts = self.chosen.data.facts
        codes = {code for each in self.chosen.data.acquired("sleep") for code in each.content.codes}
        return night.content.bouts(coding_of(codes, facts) if night.content.codes else {}, facts)

    def bouts(self, night: Sleep) -> pd.DataFrame:
        if night.name not in self._bouts:
            unit = self.chosen.data.stated(signals.UNIT_FACT)
            self._bouts[night.name] = self._in_stretch(
                staging.staged(signals.Source(night.content, self.channels(night)[:1], unit))
                if self.is_automatic
                else self.scored(night)
            )
        return self._bouts[night.name]

    def _in_stretch(self, bouts: pd.DataFrame) -> pd.DataFrame:
        """Return the bouts cut to the hours that are asked for. A recording that ends too soon is not measured."""
        if not self.asked.stretch:
            return bouts
        end, first = bouts["stop"].max(), self.asked.from_hour * _HOUR
        start, stop = first if first >= 0 else end + first, self.asked.to_hour * _HOUR or end
        kept = bouts.assign(start=bouts["start"].clip(lower=start), stop=bouts["stop"].clip(upper=stop))
        kept = kept[kept["stop"] > kept["start"]].reset_index(drop=True)
        if kept.empty or max(-start, stop - end) > 0.01 * (stop - start):
            raise InputError(
                f"The scoring lasts {end / _HOUR:.3g} h, so it does not hold {self.asked.stretch}."
            )
        return kept

    @property
    def is_by_stage(self) -> bool:
        return STAGE in map(str.casefold, self.asked.design_columns)

    @property
    def is_tested(self) -> bool:
        """Whether the engine answers. The stages of a night or two are only described."""
        asked, nights = self.asked, self.chosen.acquisitions
        if set(map(str.casefold, asked.design_columns)) - {STAGE}:
            return True
        # That N2 lasts longer than N1 is no finding, unless the two were named.
        if self.is_by_stage and not (self.needs_eeg or asked.groups):
            return False
        people = {each.subject or name for name, each in nights.items()}
        return asked.asks_for_design and asked.analysis != "describe" and len(people) >= _FEWEST_TO_TEST

    def stages(self, usual: Sequence[str] = STAGES) -> Parts:
        """Return the stages that the question names, or else the `usual` ones, each with those that it is made of."""
        every = list(self.chosen.acquisitions.values())
        held = [
            each for each in STAGES if self.is_automatic or any(each in one.factors[STAGE] for one in every)
        ]
        groups = self.asked.groups if self.asked.target.casefold() == STAGE else []
        said = [
            *groups,
            *(each.value for each in map(Condition.parse, self.chosen.inside) if each.operator == "="),
        ]
        named = {part.strip().casefold() for each in said for part in each.split("|")}
        if self.chosen.inside:
            held = [each for each in held if any(each in self.chosen.levels(one, STAGE) for one in every)]
        is_divided = any(each in held for each in ("N1", "N2", "N3"))
        kept = [each for each in held if each.casefold() in named] or [
            each
            for each in held
            if (each in usual or self.chosen.inside) and not (each == NREM and is_divided)
        ]
        if not kept:
            raise InputError(f"No recording has {listed(said or usual, 'or')}.")
        made_of = {each: self.nrem if each == NREM else (each,) for each in kept}
        # Stages that are pooled are measured as one. The engine would average them.
        pools = {
            _pooled(group): [each for each in kept if each.casefold() in group.casefold().split("|")]
            for group in groups
        }
        if not any("|" in group for group in groups):
            return made_of
        return {name: tuple(stage for each in own for stage in made_of[each]) for name, own in pools.items()}

    def parts(self, usual: Sequence[str]) -> Parts:
        """Return what gets a row: each stage, or all of them together for a test that is not by stage."""
        stages = self.stages(usual)
        if self.is_by_stage or not self.is_tested:
            return stages
        return {" and ".join(stages): tuple(each for own in stages.values() for each in own)}

    def _for_engine(self, rows: Rows, outcomes: Sequence[Variable]) -> tuple[Measured, SleepParameters]:
        if not self.is_by_stage:
            rows = {name: own.drop(columns=STAGE, errors="ignore") for name, own in rows.items()}
        measured = self.chosen.measured(rows, outcomes, "measurement" if self.is_by_stage else "")
        others = {name for own in rows.values() for name in own} - {STAGE, *(each.name for each in outcomes)}
        table = replace(measured.table, frame=measured.table.frame.drop(columns=list(others)))
        asked = self.chosen.asked(self.asked)
        groups = list(map(_pooled, asked.groups)) if asked.target.casefold() == STAGE else asked.groups
        return replace(measured, table=table), asked.model_copy(update={"measures": [], "groups": groups})

    def card(
        self, title: str, details: list[str], parts: Sequence[str], outcomes: Sequence[Variable]
    ) -> Preview:
        design, nights = None, self.chosen.acquisitions
        if self.asked.stretch:
            details = [f"Only {self.asked.stretch} of each recording", *details]
        if self.chosen.is_downloaded:
            details = [*details, self._source(), *self._doubts()]
            if self.is_tested:
                rows = {name: pd.DataFrame({STAGE: list(parts)}) for name in nights}
                design = analysing.preview(*self._for_engine(self.chosen.stand_in(rows, outcomes), outcomes))
        return self.chosen.card(title, details, design)

    def where(self) -> str:
        """Return the channels in words."""
        used = dict.fromkeys(
            name for each in self.chosen.acquisitions.values() for name in self.channels(each)
        )
        names = [each if site(each.partition("-")[0]) else f"channel {each}" for each in used]
        return listed(names, "and" if self.asked.channels else "or")

    def _source(self) -> str:
        nights = self.chosen.acquisitions.values()
        if self.is_automatic:
            return f"Stages: automatic, by YASA from {self.where()}"
        facts = self.chosen.data.facts
        untimed = [
            each.content for each in nights if each.content.scoring and not each.content.scoring.is_timed
        ]
        epochs = listed({f"{each.epoch_seconds(facts):g}" for each in untimed}, "or")
        eeg = f"Measured at {self.where()}. " if self.needs_eeg else ""
        return f"{eeg}Stages: as scored" + (f", in epochs of {epochs} s from the start" if untimed else "")

    def _doubts(self) -> list[str]:
        nights, doubts = self.chosen.acquisitions.values(), []
        if self.needs_eeg and len({tuple(self.channels(each)) for each in nights}) > 1:
            doubts.append(
                f"The recordings differ in their channel ({self.where()}), which changes the EEG's size."
            )
        if self.needs_eeg and not self.is_automatic:
            asleep = [
                (self.scored(each).query("stage != 'wake'"), self.recording(each).header) for each in nights
            ]
            if longer := sum(bouts["stop"].max() > header.seconds + 60 for bouts, header in asleep):
                doubts.append(
                    f"In {counted(longer, 'recording')} the scored sleep outlasts the EEG, so they may not fit."
                )
        return doubts

    def answer(
        self,
        rows: Rows,
        outcomes: Sequence[Variable],
        figure: Figure,
        describe: Callable[[], str],
        name: str,
        parts: Sequence[str] = (),
    ) -> Statement:
        """Report the data and the stages, and return the engine's answer or what `describe` says."""
        self.chosen.report(with_exclusions=not self.is_tested)
        if self.is_automatic:
            output.caveat(AUTOMATIC)
            output.method(
                "preprocessing",
                f"Sleep was staged automatically in 30 s epochs by YASA's pretrained classifier, from {self.where()} "
                "alone, and the stages were not reviewed.",
                cites=["vallat2021"],
                software=["yasa"],
            )
        else:
            output.method(
                "preprocessing", "Stages were those of the given hypnograms, with any stage 4 counted as N3."
            )
        for doubt in self._doubts():
            output.caveat(doubt)
        if self.is_tested:
            statement = analysing.analyse(*self._for_engine(rows, outcomes), warn_if_no_animals)
            if len(parts) == 1:
                statement = statement.model_copy(
                    update={"text": f"In {parts[0]} at {self.where()}: {statement.text}"}
                )
        else:
            statement = Statement(verdict="Measured.", text=describe())
            write_up.results(statement.text)
            if self.asked.groups or self.asked.against is not None:
                output.caveat(f"There is no test, which would need {_FEWEST_TO_TEST} or more individuals.")
        if stretch := self.asked.stretch:
            output.method("preprocessing", f"Of each recording, only {stretch} counted.")
            statement = statement.model_copy(
                update={"text": f"{statement.text} This is for {stretch} of each recording."}
            )
        saving.save_figure(figure, name)
        output.save_table(pd.concat(rows, names=["recording"]).reset_index(level=0), name)
        if not self.is_automatic:
            return statement
        return statement.model_copy(update={"text": f"The stages are automatic. {statement.text}"})

    def by_individual(self, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """Return each individual's mean over their nights, as rows."""
        who = [self.chosen.acquisitions[name].subject or name for name in values]
        frame = pd.DataFrame([np.atleast_1d(each) for each in values.values()])
        return np.asarray(frame.groupby(np.array(who), sort=False).mean(), float)

    def recorded(self, rows: Rows, outcome: Variable, part: str = "", name: str = "") -> str:
        """Record the mean over individuals of a measure in one of the parts, and return it with its unit."""
        own = {key: each[each[STAGE] == part] if part else each for key, each in rows.items()}
        values = self.by_individual({key: each[outcome.name].mean() for key, each in own.items()})[:, 0]
        if not (count := int(np.isfinite(values).sum())):
            return ""
        mean, low, high = map(float, mean_interval(values))
        is_whole = count == 1 and not outcome.unit and mean.is_integer()
        name = name or "_".join(filter(None, [outcome.name, part]))
        output.record(
            name, int(mean) if is_whole else mean, interval=(low, high) if count > 2 else None, n=count
        )
        size = f"{mean:,.0f}" if is_whole else f"{mean:.1f}" if outcome.unit in ("min", "%") else number(mean)
        return f"{size}{'' if outcome.unit == '%' else ' '}{outcome.unit}".strip()

    def whose(self) -> str:
        """Return a sentence that says what the means are over, if there are several nights."""
        nights = self.chosen.acquisitions
        people = {each.subject for each in nights.values()}
        over = counted(len(people), "subject") if all(people) else counted(len(nights), "recording")
        return f" These are means over {over}." if len(nights) > 1 else ""


def _pooled(stages: str) -> str:
    return stages.replace("|", " + ")
