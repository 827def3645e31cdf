"""Short messages that belong to no card."""

from nissl.agents.settings import settings
from nissl.bot.slack.content import Message
from nissl.bot.slack.views.blocks import escaped, live, pages, sections, small_print
from nissl.phrases import counted
from nissl.recipes import catalog

# Help quotes these recipes' own first examples, which are tested to reach them.
_EXAMPLES = {
    "Resting EEG": "classify_subjects",
    "Evoked responses": "erp_contrast",
    "Spikes": "decode_trials",
    "Calcium": "encoding_timescales",
    "Behaviour": "history_glm",
    "Structure": "connectome",
    "Genes": "cell_markers",
    "Any table": "association",
    "Pretrained models": "search_eeg_models",
}


def plain(text: str) -> Message:
    return pages(sections(escaped(text)))[0]


def receipt(files: int) -> Message:
    doing = f"Fetching {counted(files, 'file')}" if files else "Looking at the data"
    return pages([live("status", sections(f"On it. {doing}…")[0])])[0]


def introduction() -> Message:
    recipes = catalog.shipped()
    examples = [f"• {kind}: “{escaped(recipes[name].examples[0])}”" for kind, name in _EXAMPLES.items()]
    has_model = settings().has_model
    blocks = sections(
        "Ask me a question about your data. Attach a file, name one of the lab's data folders, or give an id "
        "of OpenNeuro or DANDI. I will show you a plan, and run nothing until you approve it. For example:",
        *examples,
        "• Before you start: “what is in dandi:000006?”, “any open EEG of Parkinson's disease?”",
    )
    blocks += sections(
        "*Then reply in the thread*",
        "• Change the analysis: “correct trials only”, “control for age”",
        "• Restyle a figure: “make the bars blue”, “single column width”",
        "• Take it with you: “for the paper”, “as svg”, “data as csv”, “methods”",
        "• Keep track: “what did this cost”, “cancel”",
        "• Remove an upload and all that came of it: “delete that”",
        "• Teach me, in a public channel: “save as default”"
        + (", “save as recipe”, “learn AIM from DOI and github.com/OWNER/NAME”" if has_model else ""),
    )
    beyond = (
        "Where none fits I write code, and test it on data with the effect destroyed."
        if has_model
        else "No language model is set up here, so I say when none fits."
    )
    blocks += small_print(
        f"I have {len(recipes)} tested recipes. {beyond} My Home tab lists them, with your runs and what "
        "waits for you. What you ask in private stays there. I do not diagnose anyone."
    )
    return pages(blocks)[0]


def no_upload(run_id: str, what: str, reason: str) -> Message:
    disabled = reason.startswith("file_uploads_")
    cause = "file uploads are turned off in this workspace" if disabled else reason
    return plain(
        f"I could not upload {'a' if what == 'figure' else 'the'} {what}: {cause}. "
        f"The run's files are on Nissl's machine, in runs/{run_id} under its home."
    )
