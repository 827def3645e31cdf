"""For `nissl bench speed`: the seconds from each follow-up in a thread to its answer, from a real `nissl serve`.

Usage: python -m tests.follow_ups DATA SCRATCH QUESTION FOLLOW-UP...
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from tests.faults.processes import Process, environment
from tests.standins.slack import Slack

ASKER, CHANNEL = "UASKER", "CLAB"
# Slack allows a channel one message a second, and nobody reads an answer faster than this.
READING_SECONDS = 4


def main(data, scratch, question, *follow_ups):
    with Slack() as slack:
        variables = environment(Path(scratch), slack, SimpleNamespace(api_key="", url=""))
        variables["NISSL_DATA_ROOTS"] = str(Path(data).parent)
        with Process("serve", Path(scratch, "bot.log"), variables):
            slack.wait_for(lambda: slack.connected, 60)
            thread = slack.say(ASKER, CHANNEL, f"{slack.mention} {question} in `{data}`")

            def wait_for(fits, count=1):
                def found():
                    return [each for each in slack.thread(CHANNEL, thread).from_bot if fits(each)][
                        count - 1 :
                    ]

                return slack.wait_for(found, 300)[0]

            def answer(number):
                return wait_for(lambda message: "balanced accuracy of *" in message.visible_text, number)

            slack.click(ASKER, wait_for(lambda message: "Approve all" in message.buttons), "Approve all")
            answer(1)
            seconds = []
            for number, words in enumerate(follow_ups, 2):
                time.sleep(READING_SECONDS)
                asked = time.monotonic()
                slack.say(ASKER, CHANNEL, f"{slack.mention} {words}", thread=thread)
                answer(number)
                seconds.append(time.monotonic() - asked)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
