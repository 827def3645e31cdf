"""From a question's words to Requests, with no language model. Start at `reader.read`.

The linker matches words to the data's names, the router picks the measure and the design, and one grammar fills the
recipe's slots. What could change the analysis and was not read becomes a question.
"""

from nissl.recipes.reading.choosing import is_whole
from nissl.recipes.reading.questions import Clarification, OfferedChoice, Unable, Unclear
from nissl.recipes.reading.reader import read
from nissl.recipes.reading.request import Request
from nissl.recipes.reading.settling import settle

__all__ = ["Clarification", "OfferedChoice", "Request", "Unable", "Unclear", "is_whole", "read", "settle"]
