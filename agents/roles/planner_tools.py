"""The Planner's tools. They read what is recorded, and none shows the outcome of an analysis that has not run."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter

from nissl.agents import literature
from nissl.agents.analyses import queries
from nissl.agents.inputs import archive_search, deidentification, profiling
from nissl.agents.llm.tools import Shown, Tool, Use
from nissl.agents.memory import notes, tables, thread
from nissl.agents.memory.slots import Slot, plain
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.agents.verification import static_checks, step_forms
from nissl.agents.verification.step_forms import PlannedStep
from nissl.errors import InputError
from nissl.findings import Finding
from nissl.phrases import listed, number
from nissl.recipes.harness.queries import Query, Statistic
from nissl.recipes.reading import Unclear

MOST_ROWS, MOST_COLUMNS, MOST_KEYWORDS, _PAGE, _PAPERS = 20, 20, 6, 10_000, 6
_SLOTS = TypeAdapter(dict[str, Slot])
_KEYWORD = re.compile(r"[^\W\d_][\w'-]{0,24}")


class ReadStep(BaseModel):
    """Read all that is recorded of an earlier step: settings, findings, notes, methods and any script."""

    step: str = Field(description="As in 3.1")


class ReadTable(BaseModel):
    """Read rows of a table that an earlier step saved, and count those that meet the conditions.

    Use it to learn which cell, region or person is meant by "the best" or "that one".
    """

    step: str = Field(description="As in 3.1")
    table: str
    where: list[tables.Condition] = []
    sort_by: str = Field("", description="A column of numbers")
    first: tables.Order = "largest"
    rows: int = Field(5, ge=0, le=MOST_ROWS)
    columns: list[str] = Field([], description=f"By default the first {MOST_COLUMNS}")


class ViewFigure(BaseModel):
    """Look at a figure of the thread as it now is."""

    figure: int


class ReadNotes(BaseModel):
    """Read on in one of the data's notes."""

    file: str
    start: int = Field(0, ge=0, description="The number of characters to skip")


class ReadRecipe(BaseModel):
    """Read a recipe's whole manual, with its pitfalls and how to read its result."""

    name: str


class Preview(BaseModel):
    """See the counts, exclusions and confounds that a step's card would show. Nothing is analysed.

    The steps that you propose are checked in the same way, so use this only to choose among designs.
    """

    step: PlannedStep
    facts: list[str] = Field([], description="KEY=VALUE facts to assume")


class QueryData(BaseModel):
    """Have a count or a plain summary of the data's table worked out for your answer.

    You get the name of a slot for its sentence, and do not see the values. `levels` lists the names of groups, regions
    or genes, never of people. Of many groups it gives the spread or, with `first`, the first few.
    """

    statistic: Statistic
    columns: list[str] = Field([], description="Empty to count")
    noun: str = Field("subject", description="What is counted: subject, row, trial or unit")
    table: str = Field("", description="If several have these columns")
    by: list[str] = []
    where: list[str] = Field([], description='Conditions such as "age >= 60" or "sex = F"')
    having: str = Field("", description="For a share: the condition that is counted")
    first: Literal["", "minimum", "maximum"] = Field(
        "", description="To say which group is lowest or highest"
    )


class SearchArchives(BaseModel):
    """Find public data sets on DANDI and OpenNeuro. The words leave the lab, so put nothing private in them."""

    keywords: str


class SearchLiterature(BaseModel):
    """Find papers. The words leave the lab, so put nothing private in them."""

    keywords: str


def slots_of(uses: Sequence[Use]) -> dict[str, Slot]:
    """Return the values that these calls have made available to an answer."""
    return {
        name: slot
        for use in uses
        if use.shown.kept
        for name, slot in _SLOTS.validate_json(use.shown.kept).items()
    }


class PlannerTools:
    """The tools for one run. `uses` are the conversation's, by whose count a call's slots are named."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.uses: Sequence[Use] = ()

    def offered(self) -> list[Tool]:
        """Return the same tools for every run, so that the prompt's beginning stays in the cache."""
        return [
            Tool("read_step", ReadStep, self._read_step),
            Tool("read_table", ReadTable, self._read_table),
            Tool("view_figure", ViewFigure, self._view_figure),
            Tool("read_notes", ReadNotes, self._read_notes),
            Tool("read_recipe", ReadRecipe, self._read_recipe),
            Tool("preview", Preview, self._preview),
            Tool("query_data", QueryData, self._query_data),
            Tool("search_archives", SearchArchives, self._search_archives),
            Tool("search_literature", SearchLiterature, self._search_literature),
        ]

    def _read_step(self, asked: ReadStep) -> Shown:
        turn, part = self._step(asked.step)
        text, script = thread.step_in_full(turn, part), part.location / "analysis.py"
        if not part.recipe and script.is_file():
            text += f"\nScript:\n{script.read_text(encoding='utf-8')}"
        return Shown(text=text)

    def _read_table(self, asked: ReadTable) -> Shown:
        turn, part = self._step(asked.step)
        found = tables.select(part, asked.table, asked.where, asked.sort_by, asked.first, asked.rows)
        held = tables.of_part(part)[asked.table]
        if unknown := [each for each in asked.columns if each not in held]:
            raise InputError(f"{asked.table} has no column {unknown[0]!r}.")
        terms = [f"where {listed(asked.where)}"] if asked.where else []
        terms += [f"{asked.first} {asked.sort_by} first"] if asked.sort_by else []
        doubt = " That step is unverified." if part.objections else ""
        source = f"{', '.join([f'Read from {asked.table} of run {turn.run.id}', *terms])}.{doubt}"
        own = {
            "count": _cell("count", str(found.count), source),
            "total": _cell("total", str(found.total), source),
        }
        for at, row in enumerate(found.rows, 1):
            columns = (asked.columns or held)[:MOST_COLUMNS]
            own |= {f"{at}/{plain(name)}": _cell(name, row[name], source) for name in columns}
        return self._with_slots("T", own, "`count` of the table's `total` rows meet the conditions.")

    def _view_figure(self, asked: ViewFigure) -> Shown:
        figure = thread.figure(self.run, asked.figure)
        if not figure.location.is_file():
            raise InputError("The figure's files have been deleted.")
        return Shown(text=figure.legend or figure.title, images=static_checks.for_a_model([figure.location]))

    def _read_notes(self, asked: ReadNotes) -> Shown:
        held = {note.name: note.text for note in notes.of_data(self.run)}
        if asked.file not in held:
            raise InputError(f"The data has no such notes. It has {listed(held) or 'none'}.")
        return Shown(text=held[asked.file][asked.start : asked.start + _PAGE] or "There is no more.")

    def _read_recipe(self, asked: ReadRecipe) -> Shown:
        manuals = {recipe.name: recipe.manual for recipe in step_forms.offered(self.run)}
        if asked.name not in manuals:
            raise InputError(f"For this data there are {listed(manuals, most=len(manuals)) or 'no recipes'}.")
        return Shown(text=manuals[asked.name])

    def _preview(self, asked: Preview) -> Shown:
        trial = profiling.assuming(self.run, profiling.proposed(asked.facts))
        try:
            step = step_forms.accepted(trial, asked.step.model_copy(update={"branch": 0, "needs": []}), 1, 0)
        except Unclear as unclear:
            choices = listed((each.label for each in unclear.clarification.all_choices), "or", most=20)
            return Shown(text=f"The researcher would be asked: {unclear.clarification.question} ({choices})")
        return Shown(text="\n".join([step.title, f"Unit of inference: {step.unit}", *step.details]))

    def _query_data(self, asked: QueryData) -> Shown:
        reply = queries.look_up(self.run, query := Query(**asked.model_dump()))
        if reply.refusal:
            raise InputError(reply.refusal)
        name = f"Q{len(self.uses) + 1}"
        slot = Slot(text=reply.text, reply=reply.model_copy(update={"query": query}))
        return Shown(
            text=f"{{{name}}} stands for the whole sentence.", kept=_SLOTS.dump_json({name: slot}).decode()
        )

    def _search_archives(self, asked: SearchArchives) -> Shown:
        hits, remarks = archive_search.described(self._keywords(asked.keywords))
        own = {str(at): Slot(text=text, source=archive_search.CAUTION) for at, text in enumerate(hits, 1)}
        return self._with_slots("D", own, *remarks)

    def _search_literature(self, asked: SearchLiterature) -> Shown:
        found = literature.search([self._keywords(asked.keywords)], limit=_PAPERS)
        own = {str(at): Slot(text=paper.citation()) for at, paper in enumerate(found.papers, 1)}
        abstracts = [f"Abstract {at}: {paper.abstract[:1200]}" for at, paper in enumerate(found.papers, 1)]
        return self._with_slots("P", own, *abstracts, *found.notes)

    def _step(self, name: str) -> tuple[thread.Turn, Part]:
        known = {
            f"{turn.number}.{part.number}": (turn, part)
            for turn in thread.turns(self.run)
            for part in (turn.run.answer.parts if turn.run.answer else [])
        }
        if name not in known:
            raise InputError(
                f"There is no such step. The thread has {listed(known, most=len(known)) or 'none'}."
            )
        return known[name]

    def _keywords(self, text: str) -> str:
        """Return words that may be sent to a public service: few, plain, and no values or identifiers."""
        words = text.replace(",", " ").split()
        is_plain = 0 < len(words) <= MOST_KEYWORDS and all(map(_KEYWORD.fullmatch, words))
        if not is_plain or deidentification.scrubber(self.run).text(text) != text:
            raise InputError(f"Give 1 to {MOST_KEYWORDS} plain keywords, with no numbers and nobody's name.")
        return " ".join(words)

    def _with_slots(self, letter: str, own: dict[str, Slot], *remarks: str) -> Shown:
        named = {f"{letter}{len(self.uses) + 1}/{name}": slot for name, slot in own.items()}
        lines = [f"{{{name}}} = {slot.text}" for name, slot in named.items()] or ["Nothing was found."]
        return Shown(text="\n".join([*lines, *remarks]), kept=_SLOTS.dump_json(named).decode())


def _cell(column: str, text: str, source: str) -> Slot:
    """Return a cell with a measurement rounded. Whole numbers may be ids, and stay as they are written."""
    value = tables.as_number(text)
    if value is None or abs(value) == float("inf"):
        return Slot(text=text[:200] or "(no value)", source=source)
    finding = Finding(name=column[:200] or "value", value=value)
    is_rounded = len(text.partition(".")[2]) > 3
    shown = number(value) if is_rounded else text.removesuffix(".0")
    return Slot(text=shown, finding=finding, source=source)
