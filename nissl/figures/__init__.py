"""Figures fit for a paper and legible in a chat preview."""

from nissl.figures.animals import animals_figure
from nissl.figures.axes import scale_bar, whole_ticks
from nissl.figures.captions import caption
from nissl.figures.contents import source_data
from nissl.figures.decoding import plot_confusion, plot_held_out, plot_null
from nissl.figures.groups import plot_curves, plot_dots, plot_raster, plot_spectra, plot_unit_map
from nissl.figures.leaderboard import plot_leaderboard
from nissl.figures.redrawing import combine, redraw, source_tables
from nissl.figures.style import colour, legend_below, panels, wrapped
from nissl.styles import COLOURS, Style

__all__ = [
    "COLOURS",
    "Style",
    "animals_figure",
    "caption",
    "colour",
    "combine",
    "legend_below",
    "panels",
    "plot_confusion",
    "plot_curves",
    "plot_dots",
    "plot_held_out",
    "plot_leaderboard",
    "plot_null",
    "plot_raster",
    "plot_spectra",
    "plot_unit_map",
    "redraw",
    "scale_bar",
    "source_data",
    "source_tables",
    "whole_ticks",
    "wrapped",
]
