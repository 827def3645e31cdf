"""The Planner's replies that need no plan: an answer from the record, and a figure's new look."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field, ValidationError

from nissl.agents.llm import reply_forms
from nissl.agents.llm.tools import Use
from nissl.agents.memory import notes, slots, thread
from nissl.agents.memory.slots import Slot
from nissl.agents.roles.planner_tools import slots_of
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Errand
from nissl.agents.verification import step_forms
from nissl.errors import InputError
from nissl.styles import Style, outline_of

_LONGEST_ANSWER, _LONGEST_LABEL, _MOST_FIGURES = 3000, 200, 10
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_FORMATS = ("svg", "pdf", "png")


class Restyling(BaseModel):
    figure: int = Field(description="Its number in the thread")
    style: str = Field(description="What changes, as a JSON object")
    formats: list[str] = Field([], description="svg, pdf or png, if the file is asked for too")


class Answered(Exception):
    """The message is settled with no plan: by an `answer`, after any `errands` have been done."""

    def __init__(self, answer: Answer, errands: Sequence[Errand] = ()) -> None:
        super().__init__()
        self.answer, self.errands = answer, list(errands)


def from_record(run: Run, template: str, uses: Sequence[Use]) -> Answer:
    """Return the answer with its slots filled. Raises InputError, for the model, if it holds anything unrecorded."""
    assert run.profile
    if not template.strip():
        return Answer(parts=[])
    if len(template) > _LONGEST_ANSWER:
        raise InputError(f"An answer can have {_LONGEST_ANSWER:,} characters.")
    known = thread.slots(run) | slots_of(uses) | {"summary": Slot(text="\n".join(run.profile.summary()))}
    texts = [note.text for note in notes.of_data(run)]
    texts += [run.profile.description, *run.profile.summary(), *run.profile.warnings, *thread.quotable(run)]
    texts += [
        use.shown.text for use in uses if use.name in ("read_recipe", "preview") and not use.shown.is_error
    ]
    return slots.answer_from(template, known, step_forms.known_names(run), "\n".join(texts))


def as_errands(run: Run, asked: Sequence[Restyling]) -> list[Errand]:
    """Return the errands that redraw these figures. Raises InputError, for the model, if one cannot be done."""
    if run.plan:
        raise InputError(
            "A plan is waiting. Give it again, or answer that the figure can be changed afterwards."
        )
    if len(asked) > _MOST_FIGURES:
        raise InputError(f"One reply redraws at most {_MOST_FIGURES} figures.")
    errands = []
    for each in asked:
        figure = thread.figure(run, each.figure)
        outline = outline_of(figure.location)
        if not outline or outline.obstacle:
            why = outline.obstacle if outline else "Its data was not stored."
            raise InputError(f"Figure {each.figure} cannot be restyled. {why}")
        try:
            style = Style.model_validate_json(each.style)
        except ValidationError as error:
            raise InputError(f"The style does not fit: {reply_forms.problems(error)}") from None
        _require_no_new_number(
            style, f"{run.brief.words} {outline.model_dump_json(include={'panels', 'groups'})}", run
        )
        errands.append(Errand(kind="restyle", style=style, figure=figure.sources))
        if formats := [name for name in _FORMATS if name in map(str.lower, each.formats)]:
            errands.append(Errand(kind="figure", which=formats))
    return errands


def _require_no_new_number(style: Style, given: str, run: Run) -> None:
    """A title could state a result, so its numbers must be the researcher's, the figure's or the data's names."""
    assert run.profile
    allowed = set(_DIGITS.findall(" ".join([given, *step_forms.known_names(run)])))
    labels = [
        text for each in (style, *style.each.values()) for text in (each.title, each.x_label, each.y_label)
    ]
    for text in filter(None, [*labels, *style.names.values(), style.font]):
        if len(text) > _LONGEST_LABEL:
            raise InputError(f"A title, label or name can have {_LONGEST_LABEL} characters.")
        if typed := [each for each in _DIGITS.findall(text) if each not in allowed]:
            raise InputError(f"A label types a number ({typed[0]}) that the researcher did not give.")
