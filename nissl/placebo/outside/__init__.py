"""Judges a script that knows nothing of Nissl: watches what it claims, and whether placebos make it claim the same."""
