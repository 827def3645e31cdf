import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydantic import BaseModel

from nissl.agents import decisions, desk
from nissl.agents.llm import budget, tools
from nissl.agents.llm.conversation import MOST_AT_ONCE, Conversation
from nissl.agents.llm.tools import Shown, Tool
from nissl.agents.roles.interpreter import Interpretation
from nissl.agents.store import runs
from nissl.agents.store.waiting import Stopped
from nissl.errors import InputError, NisslError
from nissl.profile import Profile
from tests.agents.conftest import ASKER
from tests.standins.messages import Reply
from tests.standins.messages.relay import as_reply

FINE = {"text": "Fine."}


class Echo(BaseModel):
    """Say the words back."""

    words: str


def echo(*words):
    return Reply(tools=[("echo", {"words": each}) for each in words])


def results(request):
    return [block for block in request["messages"][-1]["content"] if block["type"] == "tool_result"]


@pytest.fixture
def talk(home, model):
    run = desk.ask("a question", ASKER, "/data")
    run.profile = Profile(kind="tables", name="t", description="A long description. " * 300)

    def use(arguments):
        make.used.append(arguments.words)
        return make.behave(arguments.words)

    def make(most_calls=3, question="q"):
        variables = {"question": question, "branches": [], "steps": [], "findings": {}}
        variables |= {"rejected": [], "thread": "", "remarks": []}
        offered = [Tool("echo", Echo, use)]
        return Conversation(run, "interpreter", "a", Interpretation, offered, most_calls, variables)

    make.run, make.used, make.behave = run, [], lambda words: Shown(text=words)
    yield make
    assert model.rejected == []


def test_results_go_back_as_data_and_each_call_reads_the_last_from_the_cache(talk, model):
    model.script(echo("a" * 4000, "b"), echo("c"), FINE)
    assert talk().reply().text == "Fine."
    assert results(model.requests[1])[1]["content"][0]["text"] == "<output>\nb\n</output>"
    assert model.requests[0]["tools"][0]["description"] == "Say the words back."
    _, second, third = (each["usage"] for each in model.responses)
    assert third["cache_read_input_tokens"] >= second["cache_read_input_tokens"] + 1000


def test_after_a_crash_no_call_or_tool_is_repeated_though_the_prompt_would_now_differ(talk, model):
    def die_once(words):
        if talk.used == ["a", "b"]:
            raise SystemExit
        return Shown(text=words, kept=words.upper())

    talk.behave = die_once
    model.script(echo("a"), echo("b"), FINE)
    with pytest.raises(SystemExit):
        talk().reply()
    again = talk(question="changed")
    assert again.reply().text == "Fine."
    assert (talk.used, len(model.requests)) == (["a", "b", "b"], 3)
    assert [use.shown.kept for use in again.uses] == ["A", "B"]


def test_an_objection_and_a_reply_out_of_form_go_on_in_the_same_conversation(talk, model):
    model.script(echo("a"), "Not JSON.", echo("b"), FINE, echo("c"), {"text": "Better."})
    conversation = talk()
    assert [conversation.reply().text, conversation.reply("Too bland.").text] == ["Fine.", "Better."]
    assert all(text in json.dumps(model.requests[-1]) for text in ("did not fit", "Too bland."))


def test_the_loop_ends_even_if_the_model_ignores_that_its_tools_are_gone(talk, model):
    model.script(*[echo("a")] * 9)
    with pytest.raises(NisslError, match="no reply in 3 calls"):
        talk(most_calls=2).reply()
    assert [each["tool_choice"]["type"] for each in model.requests] == ["auto", "auto", "none"]
    assert len(talk.used) == 2


def test_a_wrong_refused_or_surplus_call_is_an_error_for_the_model(talk, model):
    def refuse(words):
        raise InputError("Not that.")

    talk.behave = refuse
    wrong = [("approve", {}), ("echo", {"word": "a"}), *[("echo", {"words": "a"})] * MOST_AT_ONCE]
    model.script(Reply(tools=wrong), FINE)
    talk().reply()
    shown = results(model.requests[1])
    assert all(each["is_error"] for each in shown)
    for at, words in {0: "no such tool", 1: "do not fit", 2: "Not that.", -1: "at most"}.items():
        assert words in shown[at]["content"][0]["text"]
    assert len(talk.used) == MOST_AT_ONCE - 2


def test_cancel_ends_it_between_two_tools(talk, model):
    talk.behave = lambda words: decisions.cancel(talk.run.id, ASKER.asker) and Shown(text=words)
    model.script(echo("a", "b"), FINE)
    with pytest.raises(Stopped):
        talk().reply()
    assert (talk.used, len(model.requests)) == (["a"], 1)


def test_long_output_is_cut_and_the_budget_stops_a_loop_that_grows(talk, model, configure):
    configure(NISSL_RUN_BUDGET_USD=0.1)
    talk.behave = lambda words: Shown(text="x" * 10**6 + "the error")
    model.script(*[echo("a")] * 20)
    with pytest.raises(budget.Paused):
        talk(most_calls=20).reply()
    text = results(model.requests[1])[0]["content"][0]["text"]
    assert len(text) < tools.MOST_CHARACTERS + 100 and "the error" in text
    assert runs.get(talk.run.id).cost_usd <= 0.1


def test_an_image_reaches_the_model_and_survives_being_stored(talk, model):
    Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    talk.behave = lambda words: Shown(text=words, images=[png.getvalue()])
    model.script(echo("a"), FINE)
    conversation = talk()
    conversation.reply()
    assert results(model.requests[1])[0]["content"][1]["type"] == "image"
    assert conversation.uses[0].shown.images == [png.getvalue()]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["<", "/", " ", "output", "message", ">", "\n"])).map("".join))
def test_no_text_can_open_or_close_a_tag(text):
    assert not any(tag in tools.as_data(text) for tag in ("<output", "</", "<message", "< /"))


def test_the_relay_takes_tool_calls_as_json():
    assert as_reply('{"tool_calls": [{"name": "echo", "input": {"words": "a"}}]}') == Reply(
        tools=[("echo", {"words": "a"})]
    )
    assert as_reply('{"text": "Fine."}') == Reply('{"text": "Fine."}')
