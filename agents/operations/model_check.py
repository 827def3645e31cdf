"""Tries the language models for `nissl doctor`: each has to call a tool, and then fill in a form."""

import io
import json
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from nissl.agents.llm import api_errors, budget, language_model, local_servers, reply_forms, sending
from nissl.agents.llm.language_model import Prompt
from nissl.agents.llm.sending import CallEnding
from nissl.agents.llm.tools import Shown, Tool
from nissl.agents.roles.planner import Proposal
from nissl.agents.settings import is_claude, settings
from nissl.errors import NisslError, SetupError
from nissl.phrases import listed

LARGEST_FORM = Proposal
LEAST_CONTEXT = 32_768
TOOL, ANSWER = "next_question", "Which of the 47 data sets?"
_SYSTEM = "This is a test of the connection. There is no data set."
_REQUEST = (
    f"Call the tool {TOOL}. Then put the question that it returns in `question`, and leave the other fields "
    "empty."
)
_TOOL_SUPPORT = (
    "The agents then work without looking anything up. Serve a model that is trained to call tools, with a "
    "chat template that has them: --jinja for llama.cpp, --enable-auto-tool-choice and --tool-call-parser "
    "for vLLM."
)
_TIMEOUT_SECONDS = 180


class _NextQuestion(BaseModel):
    """Return the question to ask."""


def check_setup() -> str:
    """Return what works and what the calls cost, or raise SetupError with each distinct fault and its fix."""
    working, faults, dollars = [], [], 0.0
    for model in sorted(set(settings().models.model_dump().values())):
        trial = _Trial(model)
        if found := trial.faults():
            faults.append((model, " ".join(found)))
            continue
        working.append(f"{model} ({'; '.join(trial.remarks)})" if trial.remarks else model)
        dollars += trial.dollars
    if faults:
        models = {fault: [model for model, each in faults if each == fault] for _, fault in faults}
        sentences = [f"{listed(names)} failed. {fault}" for fault, names in models.items()]
        raise SetupError(" ".join([*sentences, f"{listed(working)} answered."] if working else sentences))
    return f"{listed(working)} called a tool and answered in form, for ${dollars:.3f} in all"


class _Trial:
    def __init__(self, model: str) -> None:
        self.remarks: list[str] = []
        self.dollars = 0.0
        self._model = model
        self._faults: list[str] = []

    def faults(self) -> list[str]:
        """Make the calls, and return all that is wrong. What only limits the model goes in `remarks`."""
        tool = Tool(TOOL, _NextQuestion, lambda _: Shown(text=ANSWER))
        prompt = Prompt(LARGEST_FORM, _SYSTEM, "No data.", _REQUEST, tools=[tool.declared()])
        try:
            budget.price(self._model)
            first = self._send(prompt)
            if settings().is_local(self._model):
                self._examine_server(prompt)
            self._converse(prompt, first)
        except NisslError as error:
            self._faults.append(str(error))
        return self._faults

    def _send(self, prompt: Prompt, max_tokens: int = budget.MIN_TOKENS) -> CallEnding:
        ending = language_model.send(self._model, prompt, max_tokens, timeout=_TIMEOUT_SECONDS)
        self.dollars += budget.cost(self._model, *ending.tokens)
        if ending.stop_reason == "broken":
            raise SetupError("Its reply broke off. Try again, and check any proxy on the way to the service.")
        is_other = is_claude(self._model) and not is_claude(ending.served_by) and settings().other_server
        # A gateway may have another name for Claude, but llama.cpp answers to any name.
        if is_other and local_servers.context_size(ending.served_by):
            raise SetupError(
                f"The server answers with {ending.served_by}, which Nissl would take for Claude. Name it in "
                "NISSL_MODEL."
            )
        return ending

    def _examine_server(self, prompt: Prompt) -> None:
        context = local_servers.context_size(self._model)
        if context is None:
            self.remarks.append(
                f"the server does not tell its context, which must hold {LEAST_CONTEXT:,} tokens"
            )
        elif context < LEAST_CONTEXT:
            self._faults.append(
                f"Its context holds {context:,} tokens, and Nissl needs {LEAST_CONTEXT:,} or more. "
                f"{local_servers.MORE_CONTEXT}"
            )
        else:
            self.remarks.append(f"a context of {context:,} tokens")
        if "images" in self._send(replace(prompt, images=[_blank_png()]), max_tokens=1).left_out:
            self.remarks.append("it takes no images, so figures get only the checks in code")

    def _converse(self, prompt: Prompt, first: CallEnding) -> None:
        if first.stop_reason == sending.READ_IN_PART:
            if not self._faults:
                raise SetupError(language_model.FINAL[first.stop_reason])
            return
        if first.stop_reason != "tool_use":
            if not self._got_tools(prompt, first):
                raise SetupError(f"The server gives it no tools. {_TOOL_SUPPORT}")
            ended = "" if first.stop_reason == "end_turn" else f" (it ended with {first.stop_reason})"
            raise self._too_weak(f"It did not call the tool that it was asked to{ended}")
        ending = self._send(replace(prompt, turns=_with_results(json.loads(first.text)), may_use_tools=False))
        try:
            reply = reply_forms.read(LARGEST_FORM, ending.text)
        except reply_forms.NotInForm as problem:
            cause = problem if ending.stop_reason == "end_turn" else f"it ended with {ending.stop_reason}"
            raise self._too_weak(f"Its reply was not in the form asked for ({cause})") from None
        if ANSWER not in reply.question:
            raise self._too_weak("It did not pass on what its tool returned")
        if "schema" in ending.left_out:
            self.remarks.append("the service does not enforce the form")

    def _got_tools(self, prompt: Prompt, first: CallEnding) -> bool:
        """llama.cpp drops tools that a model's template has no place for, which shows in the tokens it reads."""
        if "tools" in first.left_out:
            return False
        if not (settings().is_local(self._model) and first.tokens.read_in_all):
            return True
        bare = self._send(replace(prompt, tools=()), max_tokens=1)
        return first.tokens.read_in_all != bare.tokens.read_in_all

    def _too_weak(self, fault: str) -> SetupError:
        return SetupError(f"{fault}. Name a more capable model in {api_errors.settings_naming(self._model)}.")


def _with_results(blocks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    results = [
        {"type": "tool_result", "tool_use_id": each["id"], "content": [{"type": "text", "text": ANSWER}]}
        for each in blocks
        if each["type"] == "tool_use"
    ]
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def _blank_png() -> bytes:
    from PIL import Image

    Image.new("RGB", (64, 64), "white").save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()
