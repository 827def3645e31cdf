"""One structured call to the language model: within the run's budget, recorded, and never made twice."""

import json
import math
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel
from sqlmodel import select

from nissl.agents.llm import api_errors, budget, local_servers, reply_forms, sending, tools
from nissl.agents.llm.reply_forms import Reply
from nissl.agents.llm.sending import CallEnding
from nissl.agents.settings import settings
from nissl.agents.store import runs, waiting
from nissl.agents.store.database import reading, writing
from nissl.agents.store.records import ModelCall, Run
from nissl.agents.store.waiting import Stopped
from nissl.errors import NisslError
from nissl.retries import retry

Role = Literal[
    "planner",
    "surveyor",
    "orchestrator",
    "reviewer",
    "formulator",
    "coder",
    "validator",
    "interpreter",
    "controller",
    "feature_coder",
    "distiller",
    "crystallizer",
    "judge",
]

TRIES, BROKEN_TRIES = 3, 5
_IMAGE_TOKENS = 3500
FINAL = {
    "refusal": "The language model declined this request, which can happen to legitimate life-science work. "
    "Reword it, or run a recipe by name.",
    "model_context_window_exceeded": api_errors.TOO_LONG,
    sending.READ_IN_PART: "The request does not fit the language model's context. The server cuts such a "
    f"request short, so its reply was not used. {local_servers.MORE_CONTEXT}",
    sending.CONTEXT_FULL: "The server stopped the language model's reply before its end: its context is full, "
    f"or it has a limit on replies. {local_servers.MORE_CONTEXT}",
}

_prompts = Environment(
    loader=ChoiceLoader(
        [PackageLoader("nissl.agents", each) for each in ("roles", "roles/shared", "learning")]
    ),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_prompts.filters["as_data"] = tools.as_data
Blocks = list[dict[str, Any]]


@dataclass(frozen=True)
class Prompt:
    """`system` is the same for every run, and `data` within a run. Those two are cached.

    `turns` are the messages after the first, in a conversation with `tools`.
    """

    form: type[BaseModel]
    system: str
    data: str
    request: str
    images: Sequence[bytes] = ()
    tools: Sequence[dict[str, Any]] = ()
    turns: Sequence[dict[str, Any]] = ()
    may_use_tools: bool = True

    def told(self, text: str) -> "Prompt":
        """Return the prompt with more text at the end of its last message."""
        if not self.turns:
            return replace(self, request=f"{self.request}\n\n{text}")
        *earlier, last = self.turns
        content = [*last["content"], {"type": "text", "text": text}]
        return replace(self, turns=[*earlier, last | {"content": content}])

    def most_tokens(self) -> int:
        """Count one token for every two bytes, which errs on the safe side: they average three to four."""
        # The form counts twice, because the service adds its own account of the schema.
        texts = [self.system, self.data, self.request, *[reply_forms.instruction(self.form)] * 2]
        blocks = [
            inner
            for turn in self.turns
            for block in turn["content"]
            for inner in block.get("content", [block])
        ]
        worded = [block for block in blocks if block["type"] != "image"]
        texts += [json.dumps(each, ensure_ascii=False) for each in (*self.tools, *worded)]
        images = len(self.images) + len(blocks) - len(worded)
        return len("".join(texts).encode()) // 2 + _IMAGE_TOKENS * images


def call(
    run: Run, role: Role, key: str, form: type[Reply], images: Sequence[bytes] = (), /, **variables: Any
) -> Reply:
    """Render the role's prompt and return the reply as `form`. `key` names this call within the run."""
    prompt = Prompt(form, *rendered(run, role, variables), images)
    reply, _ = next_turn(run, role, key, form, prompt)
    assert not isinstance(reply, list)
    return reply


def rendered(run: Run, role: Role, variables: Mapping[str, Any]) -> tuple[str, str, str]:
    """Return the role's system prompt, its account of the data, and its request."""
    template = _prompts.get_template(f"{role}.md.jinja")
    context = template.new_context({"profile": run.profile, **variables})
    system, data, request = (
        "".join(template.blocks[name](context)).strip() for name in ("system", "data", "request")
    )
    return system, data, request


def next_turn(
    run: Run, role: Role, key: str, form: type[Reply], first: Prompt
) -> tuple[Reply | Blocks, Prompt]:
    """Return the reply as `form`, or the blocks of a turn that calls tools; and the prompt that got it."""
    failures: Counter[str] = Counter()
    prompt, used = first, 0
    while True:
        name = f"{role}/{key}/{failures.total()}"
        ask = partial(_request, run, role, name, prompt, used)
        earlier = _recorded(run, name)
        made = earlier or _with_retries(run, ask)
        if made.stop_reason in FINAL:
            raise NisslError(FINAL[made.stop_reason])
        if made.stop_reason == "tool_use" and prompt.tools:
            return json.loads(made.reply), prompt
        if made.stop_reason == "end_turn":
            try:
                return reply_forms.read(form, made.reply), prompt
            except reply_forms.NotInForm as fault:
                prompt = first.told(f"Your last reply did not fit the schema: {fault}")
        problem = {"max_tokens": "was cut off", "broken": "broke off"}.get(
            made.stop_reason, "was not in the form asked for"
        )
        failures[problem] += 1
        if failures[problem] == (BROKEN_TRIES if made.stop_reason == "broken" else TRIES):
            raise NisslError(f"The language model's reply {problem}, {failures[problem]} times over.")
        if made.stop_reason == "max_tokens":
            used = made.output_tokens
        elif made.stop_reason == "broken" and not earlier:
            _rest(run, api_errors.backoff(failures[problem]), "whose reply broke off")


def send(
    model: str,
    prompt: Prompt,
    max_tokens: int,
    cancelled: Callable[[], bool] = lambda: False,
    timeout: float = 600,
) -> CallEnding:
    """Send the prompt and return how the reply ended, with no budget, record or wait."""
    request = _body(model, prompt, max_tokens)
    enforced = {"format": {"type": "json_schema", "schema": reply_forms.schema(prompt.form)}}
    return sending.send(request | {"output_config": enforced}, cancelled, timeout)


def _recorded(run: Run, key: str) -> ModelCall | None:
    with reading() as session:
        return session.exec(select(ModelCall).where(ModelCall.run_id == run.id, ModelCall.key == key)).first()


def _with_retries(run: Run, ask: Callable[[], ModelCall]) -> ModelCall:
    """Return the call, retrying it. A request that is turned away holds none of the budget while it waits."""
    state = ""

    def pause(fault: api_errors.TemporaryError, failures: int) -> float:
        nonlocal state
        state = fault.state
        return api_errors.pause(fault, failures)

    return retry(
        ask, api_errors.TemporaryError, pause, lambda seconds: _rest(run, seconds, f"which is {state}")
    )


def _rest(run: Run, seconds: float, why: str) -> None:
    due = time.monotonic() + seconds
    waiting.wait(
        run, f"{math.ceil(seconds)} s for the language model, {why}", lambda: time.monotonic() >= due
    )


def _request(run: Run, role: Role, key: str, prompt: Prompt, used: int) -> ModelCall:
    """Send one request. After a reply that was cut off, it gets the `used` tokens on top of the usual limit."""
    if runs.is_outdated(run):
        raise Stopped("The run was cancelled.")
    model: str = getattr(settings().models, role.removeprefix("feature_"))
    with budget.reserved(run, model, prompt.most_tokens(), used) as max_tokens:
        return _record(run, key, model, send(model, prompt, max_tokens, lambda: runs.is_outdated(run)))


def _body(model: str, prompt: Prompt, max_tokens: int) -> dict[str, Any]:
    mark = {"cache_control": {"type": "ephemeral"}}
    cached, pictures = {"type": "text"} | mark, map(picture, prompt.images)
    content = [cached | {"text": prompt.data}, *pictures, {"type": "text", "text": prompt.request}]
    body = {
        "model": model,
        "max_tokens": max_tokens,
        "system": [cached | {"text": f"{prompt.system}\n\n{reply_forms.instruction(prompt.form)}"}],
        "messages": [{"role": "user", "content": content}, *prompt.turns],
    }
    if prompt.tools:
        # A mark on the whole request moves to its last block, so each call reads the one before from the cache.
        body |= mark | {"tools": list(prompt.tools)}
        body["tool_choice"] = {"type": "auto" if prompt.may_use_tools else "none"}
    return body


def picture(png: bytes) -> dict[str, Any]:
    source = {"type": "base64", "media_type": "image/png", "data": b64encode(png).decode()}
    return {"type": "image", "source": source}


def _record(run: Run, key: str, model: str, ending: CallEnding) -> ModelCall:
    made = ModelCall(
        run_id=run.id,
        key=key,
        model=model,
        stop_reason=ending.stop_reason,
        reply=ending.text,
        input_tokens=ending.tokens.fresh,
        cache_write_tokens=ending.tokens.written,
        cache_read_tokens=ending.tokens.read,
        output_tokens=ending.tokens.out,
        cost_usd=budget.cost(model, *ending.tokens),
    )
    with writing() as session:
        runs.locked(session, run.id).cost_usd += made.cost_usd
        session.add(made)
    return made
