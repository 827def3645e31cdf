"""A figure's legend in words, put together from what each drawing function says of its panel."""

from weakref import WeakKeyDictionary

from matplotlib.axes import Axes
from matplotlib.figure import Figure

_sentences: WeakKeyDictionary[Axes | Figure, list[str]] = WeakKeyDictionary()


def caption(on: Axes | Figure, text: str) -> None:
    """Add sentences to the legend: on a panel what its marks are, with n and the test; on the figure its subject."""
    _sentences.setdefault(on, []).append(text)


def caption_of(on: Axes | Figure) -> str:
    return " ".join(dict.fromkeys(_sentences.get(on, [])))


def legend_of(figure: Figure) -> str:
    """Return the figure's own sentences, then those of each panel after its letter."""
    parts = [caption_of(figure)]
    for axes in figure.axes:
        letter = axes.get_title(loc="left")
        if text := caption_of(axes):
            parts.append(f"({letter}) {text}" if len(letter) == 1 else text)
    return " ".join(filter(None, parts))
