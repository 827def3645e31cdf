"""The search among pretrained models, as the two recipes that make it share it. See docs/models.md.

`choices` is what can be asked for, `people` and `trials` are what is searched on, `conduct` runs the
search, `telling` reports it, and `steering` is the Controller's way in.
"""
