"""Errors that say whose move it is. Their messages are written to be shown as they are."""

from collections.abc import Sequence


class NisslError(Exception):
    """Something failed that rewording the question will not mend (exit status 1)."""


class InputError(NisslError):
    """The researcher's move: the data or the request is bad or ambiguous (exit status 2).

    Raise it with a plain sentence, which becomes the answer.

    >>> str(nissl.InputError("There is only one group."))
    'There is only one group.'
    """


class Ambiguous(InputError):
    """A parameter was left empty, and the data offers several `options` for it.

    Raise it in a preview: the researcher is asked the `question`, and the answer sets `parameter`. Where that is a
    condition that the data cannot meet, the answer takes the place of its value.

    >>> nissl.Ambiguous("Which is the measure?", "measure", ["grip", "weight"]).parameter
    'measure'
    """

    def __init__(self, question: str, parameter: str, options: Sequence[str]) -> None:
        more = ", …" if len(options) > 30 else ""
        choices = f" The choices are: {', '.join(options[:30])}{more}." if options else ""
        super().__init__(question + choices)
        self.question, self.parameter, self.options = question, parameter, list(options)


class SetupError(NisslError):
    """The administrator's move: the installation lacks something that the message names."""
