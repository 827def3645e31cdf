import numpy as np
import pytest

from nissl import figures
from nissl.figures.axes import finish
from tests.library.figures.samples import pixels


@pytest.mark.parametrize(
    "draw",
    [
        lambda axes: axes.imshow(np.eye(3)),
        lambda axes: axes.plot([0.1, 0.2, 0.3], [1, 2, 3]),
        lambda axes: axes.hist([0.1, 0.1, 0.5]),
    ],
)
def test_what_is_counted_or_numbered_has_whole_ticks(draw):
    figure, (axes,) = figures.panels()
    draw(axes)
    assert any(axes.get_yticks() % 1)
    finish(figure)
    assert not any(axes.get_yticks() % 1)


def test_an_error_bar_that_is_partly_in_view_is_shown_whole():
    figure, (axes,) = figures.panels()
    axes.errorbar([0, 1], [0.9, 30], [0.4, 1])
    axes.set_ylim(1, 0)
    finish(figure)
    assert axes.get_ylim() == pytest.approx((1.32, 0))


@pytest.mark.parametrize("limits", [(0, 60), (20, 45)])
def test_a_scale_bar_is_as_long_as_it_says_at_any_limits(limits):
    figure, (axes,) = figures.panels()
    axes.set(xlim=(0, 60), yticks=[])
    axes.spines["left"].set_visible(False)
    figures.scale_bar(axes, x=(None, "s"))
    axes.set_xlim(limits)
    longest = (pixels(figure).max(axis=2) < 100).sum(axis=1).max()
    assert axes.artists[0].labels[0] == "10 s"
    assert longest == pytest.approx(axes.bbox.width * 10 / np.ptp(limits), abs=3)
