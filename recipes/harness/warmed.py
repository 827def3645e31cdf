"""Importing this does, once for a warm interpreter, what each of its jobs would otherwise do on first use."""

from nissl.data.acquired import gather
from nissl.privacy.text import dictionary

gather.suffixes()
dictionary.standing("warm")
