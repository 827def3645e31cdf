"""A figure's legend in words, put together from what each drawing function says of its panel."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from weakref import WeakKeyDictionary

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.figures import contents
from nissl.figures.grouped import described

_sentences: WeakKeyDictionary[Axes | Figure, list[str]] = WeakKeyDictionary()


def caption(on: Axes | Figure, text: str) -> None:
    """Add sentences to the legend: on a panel what its marks are, with n and the test; on the figure its subject.

    `on` is the panel or the figure. Since a figure can be restyled, `text` should name no hue and no panel's letter.

    >>> figure, axes = nissl.figures.panels()
    >>> nissl.figures.caption(axes[0], "Each line is one mouse (n = 12).")
    """
    _sentences.setdefault(on, []).append(text)


def captions_of(on: Axes | Figure) -> list[str]:
    return list(dict.fromkeys(_sentences.get(on, [])))


def letter_of(axes: Axes) -> str:
    letter = axes.get_title(loc="left").strip("() ")
    return letter if len(letter) == 1 and letter.isalpha() else ""


def legend_of(figure: Figure) -> str:
    """Return the figure's own sentences, then those of each panel after its letter."""
    panels = []
    for axes in figure.axes:
        plots = [sentence for each in contents.plots.get(axes, []) for sentence in described(each.plot)]
        insets = [sentence for each in axes.child_axes for sentence in captions_of(each)]  # type: ignore[arg-type]
        panels.append((letter_of(axes), [*plots, *captions_of(axes), *insets]))
    return worded(captions_of(figure), panels)


def worded(subject: Iterable[str], panels: Sequence[tuple[str, Sequence[str]]]) -> str:
    """Return a legend. What several panels say alike is said once.

    >>> worded(["Grip."], [("a", ["Dots are mice.", "p = 0.1."]), ("b", ["Dots are mice.", "p = 0.2."])])
    'Grip. (a, b) Dots are mice. (a) p = 0.1. (b) p = 0.2.'
    """
    letters: dict[str, list[str]] = {}
    for letter, sentences in panels:
        for sentence in dict.fromkeys(sentences):
            letters.setdefault(sentence, []).extend(filter(None, [letter]))
    ordered = sorted(letters, key=lambda each: (letters[each][:1], -len(letters[each]), letters[each]))
    parts = [
        f"({', '.join(own)}) {' '.join(sentences)}" if own else " ".join(sentences)
        for own, sentences in groupby(ordered, letters.__getitem__)
    ]
    return " ".join([*subject, *parts])
