"""A thread's figures as they now look, worked out from its results and from the errands that redrew them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nissl.agents.store import lab_style, runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Drawn
from nissl.styles import Style

_Sources = tuple[Path, ...]


@dataclass
class Gallery:
    results: list[Run] = field(default_factory=list)
    changes: list[Run] = field(default_factory=list)
    """The errands that can be undone, oldest first."""
    is_restyled: bool = False
    """Whether figures were the last thing worked on."""
    _first: dict[_Sources, Drawn] = field(default_factory=dict)
    # The one that was drawn last comes last.
    _now: dict[_Sources, Drawn] = field(default_factory=dict)

    @property
    def single(self) -> list[Drawn]:
        """Return every result's figures in the thread's order, whether or not they were set as one since."""
        return [self._now[sources] for sources in self._first if len(sources) == 1]

    @property
    def shown(self) -> list[Drawn]:
        """Return the same, with figures that were set as one in place of their parts."""
        joint = {
            source: each for each in self._now.values() if len(each.sources) > 1 for source in each.sources
        }
        placed = [joint.get(each.sources[0], each) for each in self.single]
        return list({each.path: each for each in placed}.values())

    @property
    def latest(self) -> Drawn | None:
        """Return the figure that a reply is about unless it names another."""
        return next(reversed(self._now.values()), None)

    @property
    def in_hand(self) -> list[Drawn]:
        """Return the latest figure and the others of its answer, among which "figure 2" counts."""
        if not (latest := self.latest) or len(latest.sources) > 1:
            return [latest] if latest else []
        return [
            each
            for each in self.single
            if self.result_of(each.sources[0]) is self.result_of(latest.sources[0])
        ]

    @property
    def style(self) -> Style:
        """Return what the thread has chosen that suits other figures too."""
        found = Style()
        for each in self._now.values():
            found = lab_style.followed_by(found, lab_style.general(each.style))
        return found

    def result_of(self, source: Path) -> Run:
        return next(each for each in self.results if each.id in source.parts)

    def as_first_drawn(self, figure: Drawn) -> Drawn:
        return self._first[tuple(figure.sources)]

    def _put(self, figures: Sequence[Drawn]) -> None:
        for figure in figures:
            sources = tuple(figure.sources)
            if len(sources) > 1:
                # A figure is part of one joint figure at most.
                self._now = {
                    key: each
                    for key, each in self._now.items()
                    if len(key) == 1 or not set(key) & set(sources)
                }
            if sources not in self._first or figure.is_new:
                self._first[sources] = figure
        for figure in reversed(figures):
            self._now.pop(tuple(figure.sources), None)
            self._now[tuple(figure.sources)] = figure


def of(thread: Sequence[Run]) -> Gallery:
    """Return the gallery that these runs leave, given oldest first."""
    found = Gallery()
    undone = {each.answer.undone for each in thread if each.answer}
    for run in thread:
        if not run.answer:
            continue
        if run.findings:
            found.results.append(run)
            found._put(_figures_of(run))
        # What an undoing shows again is no change of its own.
        drawn = [each for each in run.answer.drawn if not run.answer.undone or run.id in each.path.parts]
        known = {source for sources in found._first for source in sources}
        if run.id not in undone and (drawn := [each for each in drawn if known.issuperset(each.sources)]):
            found.changes.append(run)
            found._put(drawn)
        found.is_restyled = bool(run.answer.drawn) or (found.is_restyled and not run.findings)
    return found


def style_for(run: Run) -> Style:
    """Return the style in which a run's figures are first drawn: the lab's, and then what its thread has chosen."""
    return lab_style.followed_by(lab_style.read(), of(runs.thread_before(run)).style)


def _figures_of(run: Run) -> list[Drawn]:
    assert run.answer
    return [
        Drawn(path=path, title=part.title, legend=part.result.legends.get(name, ""), sources=[path])
        for part in run.answer.parts
        for name in part.result.figures
        for path in [part.folder / "output" / name]
    ]
