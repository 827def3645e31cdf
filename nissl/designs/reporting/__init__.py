"""Showing results: their findings, their words, their figure and their tables."""

from nissl.designs.reporting.recording import report, write_up

__all__ = ["report", "write_up"]
