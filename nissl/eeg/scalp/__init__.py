"""Scalp maps: where the channels lie, what is compared at each, and the drawing."""
