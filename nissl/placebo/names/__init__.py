"""Targets that are in the names of files and folders."""
