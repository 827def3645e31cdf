"""Starting and stopping the bot."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from filelock import Timeout

from nissl.agents.messages import intents
from nissl.agents.operations import health
from nissl.agents.settings import settings
from nissl.agents.store import database
from nissl.bot.slack import digest, home, installation
from nissl.bot.slack.background import repeating
from nissl.bot.slack.link import SlackLink
from nissl.bot.slack.receiving import handling, inbox, listeners
from nissl.bot.slack.receiving.history import HistoryReader
from nissl.bot.slack.sending import outbox, reconciler
from nissl.bot.slack.sending.sender import Sender
from nissl.errors import SetupError
from nissl.recipes import catalog
from nissl.recipes.settings import explain

log = logging.getLogger(__name__)


@contextmanager
def connected() -> Iterator[None]:
    """Answer in Slack until the block ends."""
    database.engine()
    with ExitStack() as running:
        try:
            running.enter_context(database.lock("slack", wait=False))
        except Timeout:
            raise SetupError(
                f"Another `nissl serve` is using {settings().home}, and Slack would split the messages between "
                "the two. Stop it, or add capacity with `nissl worker`."
            ) from None
        bot = installation.verified()
        # Loading a recipe can take longer than Slack waits for the edit form.
        for recipe in catalog.shipped().values():
            explain(recipe)
        intents.classifier()  # So that the first reply does not wait for it.

        running.enter_context(repeating("sender", Sender(bot, figures=False).send_next, outbox.changed))
        running.enter_context(repeating("uploader", Sender(bot, figures=True).send_next))
        running.enter_context(repeating("reconciler", reconciler.reconcile, reconciler.stirred))
        running.enter_context(repeating("home", partial(home.publish_next, bot), home.opened))
        running.enter_context(digest.scheduled(bot))
        with installation.trying("SLACK_APP_TOKEN"):
            link = SlackLink(listeners.application(bot), installation.app_token())
            running.enter_context(closing(link.client))
            history = HistoryReader(bot, link.session)
            handle = partial(handling.handle, bot)
            running.enter_context(inbox.draining(handle, handling.apologize, history.fill_in))
            link.client.connect()
        running.enter_context(repeating("probe", link.probe))
        running.enter_context(repeating("history", history.keep_up))
        running.enter_context(health.watching_socket(link.client.is_connected))
        log.info("Connected to %s as @%s", bot.workspace, bot.name)
        yield
