"""A style in words."""

from nissl.phrases import listed
from nissl.styles import Limits, PanelStyle, Style


def described(style: Style) -> list[str]:
    """Return a phrase for each thing that a style sets.

    >>> described(Style(colours={"KO": "red"}, y_limits=(0, None), each={"b": PanelStyle(x_log=True)}))
    ['y axis from 0', 'log x axis in panel b', 'KO in red']
    """
    phrases = _of_panel(style)
    phrases += [f"{text} in panel {letter}" for letter, own in style.each.items() for text in _of_panel(own)]
    if style.panels:
        phrases.append(
            f"the panels that were {listed(style.panels, most=26)}"
            if style.panels[1:]
            else f"only panel {style.panels[0]}"
        )
    phrases += [f"{name} is called “{new}”" for name, new in style.names.items()]
    phrases += [
        f"{'all marks' if name == '*' else name} in {colour}" for name, colour in style.colours.items()
    ]
    phrases += [f"font {style.font}"] if style.font else []
    measures = (
        ("all text {:g} pt", style.font_size),
        ("{:g} mm wide", style.width_mm),
        ("{:g} mm high", style.height_mm),
    )
    return phrases + [form.format(value) for form, value in measures if value]


def of_lab(style: Style) -> str:
    if words := described(style):
        return f"The lab's style: {'; '.join(words)}."
    return "The lab has no style. Restyle a figure, and then reply “save this style”."


def forgotten(style: Style) -> str:
    words = described(style)
    return (
        f"The lab's style is forgotten. It was: {'; '.join(words)}."
        if words
        else "The lab has no style to forget."
    )


def _of_panel(style: PanelStyle) -> list[str]:
    phrases = []
    for what, text in (("title", style.title), ("x label", style.x_label), ("y label", style.y_label)):
        if text is not None:
            phrases.append(f"{what} “{text}”" if text else f"no {what}")
    for axis, limits, is_log in (("x", style.x_limits, style.x_log), ("y", style.y_limits, style.y_log)):
        phrases += [f"{axis} axis {_span(limits)}"] if limits else []
        phrases += [] if is_log is None else [f"{'log' if is_log else 'linear'} {axis} axis"]
    phrases += [f"drawn as {style.kind}"] if style.kind else []
    phrases += [f"order {', '.join(style.order)}"] if style.order else []
    phrases += [f"{style.widen:g} times as wide"] if style.widen else []
    for verb, column in (("coloured", style.colour_by), ("split", style.split_by)):
        if column is not None:
            phrases.append(f"{verb} by {column}" if column else f"not {verb} by a column")
    return phrases


def _span(limits: Limits) -> str:
    ends = [
        f"{word} {value:g}" for word, value in zip(("from", "to"), limits, strict=True) if value is not None
    ]
    return " ".join(ends) or "fitted to the data"
