"""For `nissl bench speed`: the seconds from each message in a thread to its answer, from a real `nissl serve`.

Usage: python -m tests.timed_thread DATA SCRATCH QUESTION FOLLOW-UP...
"""

import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from tests.faults.processes import Process, environment
from tests.standins.slack import Slack

ASKER, CHANNEL = "UASKER", "CLAB"
# Slack allows a channel one message a second, and nobody reads an answer faster than this.
READING_SECONDS, LONGEST_SECONDS = 4, 600


def main(data, scratch, question, *follow_ups):
    with Slack() as slack:
        variables = environment(Path(scratch), slack, SimpleNamespace(api_key="", url=""))
        variables["NISSL_DATA_ROOTS"] = str(Path(data).parent)
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            if name not in os.environ:
                del variables[name]
        with Process("serve", Path(scratch, "bot.log"), variables):
            slack.wait_for(lambda: slack.connected, 120)
            thread, seconds = None, []
            for number, words in enumerate((f"{question} in `{data}`", *follow_ups), 1):
                time.sleep(READING_SECONDS)
                asked = time.monotonic()
                said = slack.say(ASKER, CHANNEL, f"{slack.mention} {words}", thread=thread)
                thread = thread or said
                approve_until_answered(slack, thread, number)
                seconds.append(time.monotonic() - asked)
    print(json.dumps(seconds))


def approve_until_answered(slack, thread, answers):
    """Only an answer can be rated."""
    approved, deadline = set(), time.monotonic() + LONGEST_SECONDS
    while True:
        posted = slack.thread(CHANNEL, thread).from_bot
        if sum("feedback_buttons" in json.dumps(each.blocks) for each in posted) >= answers:
            return
        for card in posted:
            if "Approve all" in card.buttons and card.ts not in approved:
                approved.add(card.ts)
                slack.click(ASKER, card, "Approve all")
        if time.monotonic() > deadline:
            raise TimeoutError(f"No answer came. The thread ends with: {posted[-1].visible_text}")
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
