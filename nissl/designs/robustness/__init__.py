"""Whether a headline holds under other defensible choices, and without any one unit."""

from nissl.designs.robustness.grid import Analysis, Headline
from nissl.designs.robustness.recording import check
from nissl.designs.robustness.wording import plan_line

__all__ = ["Analysis", "Headline", "check", "plan_line"]
