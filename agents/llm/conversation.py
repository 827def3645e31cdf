"""A bounded loop of model calls and tool calls. After a crash it is replayed from what was stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic

from pydantic import BaseModel

from nissl.agents.llm import language_model, tools
from nissl.agents.llm.language_model import Prompt, Role
from nissl.agents.llm.reply_forms import Reply
from nissl.agents.llm.tools import Shown, Tool, Use
from nissl.agents.store import runs, workspace
from nissl.agents.store.records import Run
from nissl.agents.store.waiting import Stopped
from nissl.errors import NisslError

MOST_AT_ONCE = 8
_TOO_MANY = Shown(text=f"Not run: at most {MOST_AT_ONCE} tools can be called at once.", is_error=True)
_LAST_CALL = "No more tools can be used. Give your reply in the form now."


class _Opening(BaseModel):
    """Stored, because the service refuses a conversation whose beginning has changed."""

    system: str
    data: str
    request: str
    tools: list[dict[str, Any]]


class Conversation(Generic[Reply]):
    """One role's work on one task. `key` names it within the run.

    For each reply, the model may use tools in `most_calls` of its turns. `uses` are all of its tool calls so far.
    """

    def __init__(
        self,
        run: Run,
        role: Role,
        key: str,
        form: type[Reply],
        offered: Sequence[Tool],
        most_calls: int,
        variables: Mapping[str, Any],
    ) -> None:
        self.uses: list[Use] = []
        self._run, self._role, self._key, self._form = run, role, key, form
        self._tools, self._most_calls, self._calls = {each.name: each for each in offered}, most_calls, 0
        self._folder = f"{role}/{key}"

        def opening() -> _Opening:
            system, data, request = language_model.rendered(run, role, variables)
            declared = [each.declared() for each in offered]
            return _Opening(system=system, data=data, request=request, tools=declared)

        opened = workspace.once(run, f"{self._folder}/opening", _Opening, opening)
        self._prompt = Prompt(form, opened.system, opened.data, opened.request, tools=opened.tools)

    def reply(self, objection: str = "") -> Reply:
        """Return the model's next reply in the form. `objection` says what was wrong with its last."""
        if objection:
            self._add("user", [{"type": "text", "text": objection}])
        for left in range(self._most_calls, -1, -1):
            prompt = replace(self._prompt, may_use_tools=bool(left))
            if not left and self._most_calls:
                prompt = prompt.told(_LAST_CALL)
            name, self._calls = f"{self._key}/{self._calls}", self._calls + 1
            turn, self._prompt = language_model.next_turn(self._run, self._role, name, self._form, prompt)
            if not isinstance(turn, list):
                self._add(
                    "assistant", [{"type": "text", "text": turn.model_dump_json(exclude_defaults=True)}]
                )
                return turn
            if left:
                calls = [block for block in turn if block["type"] == "tool_use"]
                results = [self._result(call, position) for position, call in enumerate(calls)]
                self._add("assistant", turn)
                self._add("user", results)
        raise NisslError(f"The language model came to no reply in {self._most_calls + 1} calls.")

    def _add(self, role: str, content: list[dict[str, Any]]) -> None:
        self._prompt = replace(self._prompt, turns=[*self._prompt.turns, {"role": role, "content": content}])

    def _result(self, call: dict[str, Any], position: int) -> dict[str, Any]:
        def use() -> Shown:
            if runs.is_outdated(self._run):
                raise Stopped("The run was cancelled.")
            return (
                tools.use(self._tools, call["name"], call["input"]) if position < MOST_AT_ONCE else _TOO_MANY
            )

        shown = workspace.once(self._run, f"{self._folder}/use-{len(self.uses)}", Shown, use)
        self.uses.append(Use(call["name"], call["input"], shown))
        text = {"type": "text", "text": f"<output>\n{tools.as_data(shown.text)}\n</output>"}
        content = [text, *map(language_model.picture, shown.images)]
        return {
            "type": "tool_result",
            "tool_use_id": call["id"],
            "content": content,
            "is_error": shown.is_error,
        }
