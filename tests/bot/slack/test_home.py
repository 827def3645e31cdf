import pytest

from nissl.agents.messages import intents
from nissl.agents.store.records import Status
from nissl.bot.slack import connected
from nissl.recipes import catalog, lab
from tests.bot.digest.conftest import answered, happened
from tests.bot.slack.conftest import APPROVER, ASKER, BYSTANDER, GUEST, OUTSIDER, Talk, workspace
from tests.standins.slack.blocks import texts


@pytest.fixture(scope="module")
def slack(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("home")) as slack, connected():
        yield slack


def seen_by(slack, user):
    return "\n".join(texts(slack.open_home(user)["blocks"]))


def taught(key, run, source=""):
    record = lab.Record(run=run.id, by=ASKER, at=1)
    lab.keep_default(
        key, lab.Default(recipe="band_power", values={"band": key}, source=source, record=record)
    )


def test_people_see_their_own_runs_what_they_may_decide_and_the_recipes(slack):
    taught("theta", happened("how many mice?"), source="/data/lab/pilot")
    happened("decode the odour", Status.AWAITING_APPROVAL)
    asker, approver, bystander = (seen_by(slack, user) for user in (ASKER, APPROVER, BYSTANDER))
    assert "how many mice?*\nYes. There are many." in asker and asker.count("decode the odour") == 1
    assert "decode the odour" in approver and "how many mice?" not in approver
    assert "decode the odour" not in bystander and "Nothing waits" in bystander
    assert "for pilot: band: theta" in bystander and "/data/lab" not in bystander
    assert all(f"`{name}`" in bystander for name in catalog.shipped())


def test_the_labs_own_recipes_are_listed(slack):
    front = "name: ripples\naim: Find <!here>\ndata: [eeg]\nversion: 1\norigin: lab\nasks: []\nhints: []\nexamples: []"
    files = {"RECIPE.md": f"---\n{front}\n---\n", lab.DECLARED: "[]"}
    lab.add("ripples", 1, files, lab.Record(run=happened("import", channel="").id, by="x", at=1))
    lab.use("ripples", 1)
    assert "Recipe ripples, version 1: Find &lt;!here&gt;" in seen_by(slack, BYSTANDER)


def test_nothing_private_is_shown_even_to_the_asker(slack):
    for channel in ("D1", "G1", "CTURNED"):
        happened("secret", Status.AWAITING_APPROVAL, channel)
        run = happened("secret", channel=channel)
    taught("secret", run)
    assert seen_by(slack, ASKER).count("secret") == 4
    slack.change_channel("CTURNED", is_private=True)
    slack.fail_next("conversations.info", status=503)
    blind = seen_by(slack, ASKER)
    assert "are left out" in blind
    assert "secret" not in blind + seen_by(slack, ASKER) + seen_by(slack, APPROVER)


@pytest.mark.parametrize(("user", "reason"), [(GUEST, "guests"), (OUTSIDER, "own workspace")])
def test_guests_and_outsiders_see_only_why_not(slack, user, reason):
    (text,) = texts(slack.open_home(user)["blocks"])
    assert reason in text


def test_a_flood_of_foreign_text_stays_text_and_within_the_limits(slack):
    text = "<!channel> & 🧠" * 300
    for _ in range(40):
        happened(text, asker="UBUSY", answer=answered(text))
        happened(text, Status.NEEDS_INPUT, asker="UBUSY")
    shown = seen_by(slack, "UBUSY")
    assert "<!" not in shown and "And 25 older ones." in shown


def test_help_names_the_follow_ups_and_offers_only_what_works_without_a_key(slack):
    shown = Talk(slack, "help").sees("Ask me").visible_text
    for words in ("as svg", "data as csv", "methods", "what did this cost", "cancel", "delete that"):
        assert f"“{words}”" in shown
    assert "save as default" in shown and "save as recipe" not in shown
    assert intents.decide(shown.partition("000006?”, “")[2].partition("”")[0]).intent == "search"
