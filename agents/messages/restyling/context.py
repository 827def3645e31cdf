"""What the clauses of a message leave for those that follow: a subject, a panel, the places of groups."""

from dataclasses import dataclass, field, replace

from nissl.agents.messages.restyling.clauses import Clause
from nissl.agents.messages.restyling.rules import Fields
from nissl.agents.messages.restyling.terms import telling

# What a clause that names nothing can ask, and what it may then be about.
_SUBJECTS = {
    ("MORE", "LESS", "STRETCH", "POINTS"): ("TEXT", "TITLE", "AXIS", "KIND", "MARKS", "BEYOND", "LETTER"),
    ("HUE", "FIRST", "LAST"): ("NAME", "TEXT", "TITLE", "AXIS", "BEYOND", "LETTER"),
    ("NO",): ("TITLE", "BEYOND"),
    ("NUMBER", "LOG", "LINEAR"): ("XY", "AXIS", "TEXT", "LETTER"),
}
_NAMING_NOTHING = (
    *(symbol for symbols in _SUBJECTS for symbol in symbols),
    "LOW",
    "HIGH",
    "TIME",
    "UP",
    "DOWN",
)
# Words that may stand alone as a heading, and the fields that they announce.
_HEADINGS = {
    ("ORDER",): {"order", "panels"},
    ("COLOUR",): {"colours", "colour_by"},
    ("RENAME", "LABEL"): {"names"},
    ("XY", "AXIS"): {"x_limits", "y_limits", "x_log", "y_log"},
    ("TEXT", "SIZE"): {"font", "font_size"},
    ("SIZE",): {"width_mm", "height_mm"},
}


@dataclass
class Context:
    complaint: Clause | None = None
    """The clause before, if it was not read or only said that something is too big or small."""
    scope: list[str] = field(default_factory=list)
    last_panels: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)

    def lend_subject(self, clause: Clause) -> None:
        """Give a clause that names nothing what was complained of: "the text is tiny, bump it up"."""
        is_bare = all(
            each.means(*_NAMING_NOTHING) and not each.means("NAME") for each in telling(clause.terms)
        )
        if self.complaint and is_bare and not clause.having("FIGURE"):
            subjects = next((own for asking, own in _SUBJECTS.items() if clause.having(*asking)), ())
            clause.terms[:0] = [replace(each) for each in self.complaint.terms if each.means(*subjects)]

    def announces(self, fields: Fields) -> bool:
        """Return whether the clause before was only a heading for these fields: "fix the y axis, 0 to 100"."""
        symbols = [each for own, names in _HEADINGS.items() if fields.keys() & names for each in own]
        heading = self.complaint.unread if self.complaint and not self.complaint.used else []
        return bool(heading) and all(each.means(*symbols) for each in heading)

    def panels(self, clause: Clause, fields: Fields, named: list[str]) -> list[str]:
        """Return the panels that a clause is about. One that opens a clause holds on: "in b, log y and no title"."""
        opening = min(clause.used, key=lambda each: each.start, default=None)
        if named and opening and opening.means("LETTER") and not opening.means("PLOT"):
            self.scope = named
        goes_on = "title" not in fields and any(each.text in ("it", "its") for each in clause.terms)
        self.last_panels = named or (self.last_panels if goes_on else [])
        return self.last_panels or self.scope

    def ordered(self, clause: Clause, order: list[str]) -> list[str]:
        """Return the clause's order, with each group in the place that an earlier clause has given it."""
        if not any(each.means("FIRST", "LAST", "MIDDLE", "ORDINAL") for each in clause.terms):
            self.places = {}
            return order
        named = {each.meanings.get("NAME") for each in clause.terms}
        self.places |= {name: at for at, name in enumerate(order) if name in named}
        kept = [each for each in order if each not in self.places]
        for name in sorted(self.places, key=self.places.__getitem__):
            kept.insert(self.places[name], name)
        return kept
