"""The Coder's tools, and what keeps the real effect from it."""
