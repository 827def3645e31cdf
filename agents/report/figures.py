"""Numbering figures, and giving each its legend."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nissl.agents.report.evidence import Analysis
from nissl.agents.values.answers import Drawn
from nissl.documents.blocks import Picture
from nissl.phrases import listed

MOST_OF_A_STEP = 12


class Numbered(NamedTuple):
    """A figure under its `label`, such as "Figure 2", and the analyses that it `shows`."""

    label: str
    file: Path
    title: str
    legend: str
    shows: list[Analysis]
    is_curve: bool = False

    def picture(self) -> Picture:
        doubts = "".join(f" ({doubt})" for doubt in dict.fromkeys(each.doubt for each in self.shows) if doubt)
        if not self.legend:
            return Picture(
                file=self.file,
                lead=f"{self.label}{doubts}.",
                caption=f"{self.title}. No legend was recorded.",
            )
        return Picture(file=self.file, lead=f"{self.label}{doubts}.", caption=self.legend)


def numbered(analyses: Sequence[Analysis], drawn: Sequence[Drawn] | None = None) -> list[Numbered]:
    """Return the figures as they were first drawn, or else those `drawn`; and then the specification curves."""
    if drawn is None:
        figures = [
            Numbered("", file, each.title, each.part.result.legends.get(file.name, ""), [each])
            for each in analyses
            for file in each.part.figures[:MOST_OF_A_STEP]
        ]
    else:
        figures = [
            Numbered("", figure.location, figure.title, figure.legend, shows)
            for figure in drawn
            if (
                shows := [
                    each
                    for each in analyses
                    if each.part.folder / "output" in {f.parent for f in figure.sources}
                ]
            )
        ]
    curves = [curve for each in analyses if (curve := _curve(each))]
    return [
        *(each._replace(label=f"Figure {at}") for at, each in enumerate(figures, 1)),
        *(each._replace(label=f"Figure S{at}") for at, each in enumerate(curves, 1)),
    ]


def labels_of(analysis: Analysis, figures: Sequence[Numbered], is_curve: bool = False) -> str:
    """Return such as "Figures 1 and 2", or ""."""
    own = [each.label.split()[1] for each in figures if analysis in each.shows and each.is_curve == is_curve]
    return f"{'Figures' if own[1:] else 'Figure'} {listed(own, most=len(own))}" if own else ""


def _curve(analysis: Analysis) -> Numbered | None:
    part, robustness = analysis.part, analysis.part.result.robustness
    if not (robustness and robustness.figure):
        return None
    file, legend = (
        part.location / "output" / robustness.figure,
        part.result.legends.get(robustness.figure, ""),
    )
    return Numbered("", file, "Specification curve", legend, [analysis], is_curve=True)
