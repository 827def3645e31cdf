"""One structured call to the language model: within the run's budget, recorded, and never made twice."""

import json
import math
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel
from sqlmodel import select

from nissl.agents.llm import api_errors, budget, reply_forms, tools
from nissl.agents.llm.reply_forms import Reply
from nissl.agents.settings import settings
from nissl.agents.store import runs, waiting
from nissl.agents.store.database import reading, writing
from nissl.agents.store.records import ModelCall, Run
from nissl.agents.store.waiting import Stopped
from nissl.errors import NisslError, SetupError
from nissl.retries import retry

if TYPE_CHECKING:
    import anthropic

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
_CANCEL_CHECK = 0.5
_SENT_BACK = {"type", "text", "thinking", "signature", "data", "id", "name", "input"}
_URL = "https://api.anthropic.com"
_FINAL = {
    "refusal": "The language model declined this request, which can happen to legitimate life-science work. "
    "Reword it, or run a recipe by name.",
    "model_context_window_exceeded": "The request is too long for the language model. Ask about a part of "
    "the data, or attach fewer documents.",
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


class CallEnding(NamedTuple):
    """Why a reply ended, and as much of it as arrived. `is_enforced`: the service took the schema.

    The `text` of a turn that calls tools is its blocks as JSON, since they go back to the service unchanged.
    """

    stop_reason: str
    text: str
    tokens: budget.Tokens
    is_enforced: bool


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
        if made.stop_reason in _FINAL:
            raise NisslError(_FINAL[made.stop_reason])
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
    try:
        return _stream(request | {"output_config": enforced}, cancelled, timeout)
    except api_errors.SchemaRefused:
        # The prompt holds the form too, and the reply is checked against it either way.
        return _stream(request, cancelled, timeout)


def _client(timeout: float) -> "anthropic.Anthropic":
    import anthropic  # Seconds to import, and recipe mode never needs it.

    key, workspace = settings().anthropic_api_key, settings().anthropic_workspace_id
    if key is None:
        raise SetupError(
            "This run was planned with a language model, and ANTHROPIC_API_KEY is no longer set."
        )
    return anthropic.Anthropic(
        api_key=key.get_secret_value(),
        # Given none, the SDK would take an empty ANTHROPIC_BASE_URL for the address.
        base_url=settings().anthropic_base_url or _URL,
        # The service refuses this header when it is blank.
        default_headers={"anthropic-workspace-id": workspace} if workspace else {},
        timeout=anthropic.Timeout(timeout, connect=5),
        # The SDK's own retries could be neither seen nor cancelled.
        max_retries=0,
    )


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


def _stream(request: dict[str, Any], cancelled: Callable[[], bool], timeout: float) -> CallEnding:
    import anthropic
    import httpx2

    message, checked = None, time.monotonic()
    try:
        with _client(timeout) as api, api.messages.stream(**request) as stream:
            for _ in stream:
                message = stream.current_message_snapshot
                if time.monotonic() - checked > _CANCEL_CHECK:
                    checked = time.monotonic()
                    if cancelled():
                        break
    except anthropic.APIStatusError as error:
        if not api_errors.is_a_break(error):
            raise api_errors.explained(error, request["model"]) from None
    except (anthropic.APIConnectionError, httpx2.TransportError):
        if message is None:
            raise api_errors.unreachable() from None
    return _ending(message, is_enforced="output_config" in request)


def _ending(message: "anthropic.types.Message | None", is_enforced: bool) -> CallEnding:
    if message is None:
        return CallEnding("broken", "", budget.Tokens(), is_enforced)
    text, usage = "".join(block.text for block in message.content if block.type == "text"), message.usage
    # The count of output tokens comes last, so a stream that breaks off loses it with the rest.
    out = max(usage.output_tokens or 0, 0 if message.stop_reason else len(text.encode()) // 3)
    tokens = budget.Tokens(
        usage.input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        out,
    )
    stop_reason: str = message.stop_reason or "broken"
    if stop_reason in ("end_turn", "tool_use"):
        # The blocks decide, since some servers give either reason for either turn.
        calls_tools = any(block.type == "tool_use" for block in message.content)
        stop_reason = "tool_use" if calls_tools else "end_turn"
    if stop_reason == "tool_use":
        blocks = [block.model_dump(include=_SENT_BACK, exclude_none=True) for block in message.content]
        text = json.dumps([each for each in blocks if each["type"] != "text" or each["text"].strip()])
    return CallEnding(stop_reason, text, tokens, is_enforced)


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
