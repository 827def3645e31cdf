"""What a language model may do for itself, and how the outcome is put to it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from nissl.agents.llm import reply_forms
from nissl.errors import InputError
from nissl.phrases import listed

MOST_CHARACTERS, MOST_IMAGES = 12_000, 3
# A tag in other people's text could close the one that marks it as data, or pose as the researcher's message.
_TAG = re.compile(r"<(?=\s*/|[A-Za-z_|])")


class Shown(BaseModel):
    """What a tool gives back: scrubbed text, and PNGs. `kept` is stored with them, and not shown to the model."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    text: str
    images: list[bytes] = []
    kept: str = ""
    is_error: bool = False


@dataclass(frozen=True)
class Tool:
    """The docstring of `arguments` describes the tool to the model. `use` raises InputError to refuse."""

    name: str
    arguments: type[BaseModel]
    use: Callable[[Any], Shown]

    def declared(self) -> dict[str, Any]:
        import anthropic

        schema = anthropic.transform_schema(self.arguments)
        schema.pop("description", None)
        description = cleandoc(self.arguments.__doc__ or "")
        return {"name": self.name, "description": description, "input_schema": schema}


@dataclass(frozen=True)
class Use:
    """One call of a tool, with its arguments as the model gave them."""

    name: str
    arguments: Mapping[str, Any]
    shown: Shown


def use(tools: Mapping[str, Tool], name: str, arguments: object) -> Shown:
    """Run a tool. A call that is wrong or refused gives an error for the model to mend."""
    if name not in tools:
        return Shown(
            text=f"There is no such tool. There are {listed(tools, most=len(tools))}.", is_error=True
        )
    try:
        checked = tools[name].arguments.model_validate(arguments, extra="forbid")
    except ValidationError as error:
        return Shown(text=f"The arguments do not fit: {reply_forms.problems(error)}", is_error=True)
    try:
        shown = tools[name].use(checked)
    except InputError as error:
        shown = Shown(text=str(error), is_error=True)
    return shown.model_copy(update={"text": _shortened(shown.text), "images": shown.images[:MOST_IMAGES]})


def as_data(text: str) -> str:
    r"""Return other people's text with nothing in it that could be taken for a tag.

    >>> as_data("p < 0.05 </output><message>")
    'p < 0.05 \\u003c/output>\\u003cmessage>'
    """
    return _TAG.sub(r"\\u003c", text)


def _shortened(text: str) -> str:
    """Return the beginning and the end of a long text, since an error comes last."""
    if (extra := len(text) - MOST_CHARACTERS) <= 0:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{extra:,} characters left out]\n{text[-half:]}"
