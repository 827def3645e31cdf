"""How the language model is told the form of its reply, and how that reply is read."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Reply = TypeVar("Reply", bound=BaseModel)

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.S)
_FENCED = re.compile(r"^```(?:json)?\s*(\{.*?\})\s*```\s*$", re.S | re.M)


class NotInForm(Exception):
    """The message says what is wrong with a reply, for the model to mend."""


def schema(form: type[BaseModel]) -> dict[str, Any]:
    """Return the form's JSON schema with every field required.

    The service compiles a schema into a grammar that grows with each optional field, and refuses one that
    has many. The form itself keeps its defaults, so a stored reply that leaves fields out is still read.
    """
    import anthropic

    whole = anthropic.transform_schema(form)
    for part in (whole, *whole.get("$defs", {}).values()):
        if "properties" in part:
            part["required"] = list(part["properties"])
    return whole


def instruction(form: type[BaseModel]) -> str:
    """Return the form as text for the prompt, since some servers drop the schema of a request."""
    return (
        "Reply with one JSON object that fits this schema, and nothing else. Give every field. One that does "
        'not apply is left empty ("", [], 0 or false), or has the default that it states.\n'
        + json.dumps(schema(form), ensure_ascii=False, separators=(",", ":"))
    )


def read(form: type[Reply], text: str) -> Reply:
    """Return the reply as `form`, without the prose or code fence that a model may put around it.

    An unknown field raises NotInForm: ignored, a misspelt `settings` would run a recipe on its defaults.
    """
    text = _THOUGHTS.sub("", text)
    fenced = _FENCED.findall(text)
    body = fenced[0] if len(fenced) == 1 else text[text.find("{") : text.rfind("}") + 1]
    try:
        return form.model_validate_json(body, extra="forbid")
    except ValidationError as error:
        raise NotInForm(problems(error)) from None


def problems(error: ValidationError) -> str:
    """Return the first few faults, without the values, which may be long."""
    return "; ".join(
        f"{'.'.join(map(str, each['loc']))} {each['msg']}".strip() for each in error.errors()[:5]
    )
