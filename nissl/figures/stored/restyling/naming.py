"""Gives groups and labels new names, wherever a stored figure or its legend has them."""

import re
from collections.abc import Mapping

from nissl.figures.contents import Column
from nissl.figures.stored.model import Block, Key, Panel, Words, group_name
from nissl.figures.stored.plots import replot
from nissl.figures.style import SIMULATED

_CODE = re.compile(r".|[-−\d.,%]+")


class Renaming:
    """Replaces whole words, all at once, so that two names can swap. `found` collects those that occurred.

    A name inside one of the `groups`, as "control" is inside "control 2", is left alone there. A number or a single
    letter is replaced only where it is the whole name of a group, so that no result changes.

    >>> Renaming({"KO": "mutant", "1": "rest"}, ["KO 2"]).text("KO and KO 2 differ, n = 1.")
    'mutant and KO 2 differ, n = 1.'
    """

    def __init__(self, names: Mapping[str, str], groups: list[str]) -> None:
        spelled = {name.casefold(): name for name in groups}
        self._given = {spelled.get(old.casefold(), old): old for old in names if old.strip()}
        self._names = {name: names[old] for name, old in self._given.items()}
        self._words = sorted(
            (each for each in {*self._names, *groups} if not _CODE.fullmatch(each)), key=len
        )[::-1]
        # A label may have been broken over lines anywhere.
        patterns = (
            "\n?".join(r"\s" if each == " " else re.escape(each) for each in word) for word in self._words
        )
        either = "|".join(f"({each})" for each in patterns) or "(?!)"
        self._pattern = re.compile(rf"(?<!\w)(?:{either})(?!\w|\.\d)")
        self.found: set[str] = set()

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda hit: self._new(self._words[(hit.lastindex or 1) - 1], hit[0]), text)

    def sentence(self, text: str) -> str:
        """Rename in a legend, but not in the name of a test, which a colon follows: a group may be called "test"."""
        return "".join(part if part.endswith(":") else self.text(part) for part in re.split(r"(\w+:)", text))

    def group(self, label: str) -> str:
        name = group_name(label)
        is_code = _CODE.fullmatch(name) and name in self._names
        return label.replace(name, self._new(name, name), 1) if is_code else self.text(label)

    def _new(self, name: str, otherwise: str) -> str:
        if name in self._names:
            self.found.add(self._given[name])
        return self._names.get(name, otherwise)

    def block(self, block: Block) -> None:
        self._all([] if SIMULATED in block.title.text else [block.title])
        self._all([block.x_label, block.y_label, *(bar.axis.label for bar in block.bars)])
        block.captions = list(map(self.sentence, block.captions))
        self._keys(block.keys)
        plots = [(panel, panel.plot) for panel in block.panels]
        for panel in block.panels:
            for each in panel.with_insets():
                self._panel(each)
        for panel, old in plots:
            if old and panel.plot and panel.plot.across.levels != old.across.levels:
                replot(block, panel, panel.plot)

    def _all(self, labels: list[Words]) -> None:
        for words in labels:
            if (text := self.text(words.text)) != words.text:
                words.text, words.look["parse_math"] = text, False

    def _keys(self, keys: list[Key]) -> None:
        for key in keys:
            key.title = self.text(key.title)
            for entry in key.entries:
                if (text := self.group(entry.text)) != entry.text:
                    entry.text, key.look["labels"]["parse_math"] = text, False

    def _column(self, column: Column) -> Column:
        levels = list(map(self.group, column.levels))
        return column.model_copy(update={"name": self.text(column.name), "levels": levels})

    def _panel(self, panel: Panel) -> None:
        self._all([panel.title, *panel.side_titles, panel.x.label, panel.y.label])
        self._all([*panel.x.tick_labels, *panel.y.tick_labels])
        self._keys(panel.keys)
        for mark in panel.marks:
            mark.name = self.group(mark.name)
            if (texts := list(map(self.text, mark.texts))) != mark.texts:
                mark.texts, mark.look["parse_math"] = texts, False
        panel.captions, panel.split_by = list(map(self.sentence, panel.captions)), self.text(panel.split_by)
        panel.table = list(map(self._column, panel.table))
        if plot := panel.plot:
            changes = {
                "outcome": self._column(plot.outcome),
                "across": plot.across if plot.places else self._column(plot.across),
                "within": plot.within and self._column(plot.within),
                "others": list(map(self._column, plot.others)),
                "test": self.sentence(plot.test),
                "x_label": plot.x_label and self.text(plot.x_label),
            }
            texts_of = {name: self.text(getattr(plot, name)) for name in ("colour_by", "noun", "row_noun")}
            panel.plot = plot.model_copy(update=changes | texts_of)
