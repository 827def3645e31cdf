"""Fitting models by iteration."""
