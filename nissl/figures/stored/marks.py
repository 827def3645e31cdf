"""Single artists, to marks and back. Matplotlib has no getter for some of this, so a few private names are read."""

from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.artist import Artist
from matplotlib.collections import (
    Collection,
    FillBetweenPolyCollection,
    LineCollection,
    PathCollection,
    QuadMesh,
)
from matplotlib.image import AxesImage
from matplotlib.lines import AxLine, Line2D
from matplotlib.patches import FancyArrowPatch, Patch, PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.transforms import IdentityTransform

from nissl.figures.axes import ScaleBar
from nissl.figures.stored import model
from nissl.figures.stored.model import ColourScale, Look, Mark, MarkKind, Words

_PLAIN_COLLECTIONS = ("PolyCollection", "PatchCollection", "QuadContourSet", "TriContourSet")
_SMALLEST_FONT = 5


class Uncapturable(Exception):
    """Something is drawn that the format cannot hold. The message names it."""


def plain(value: Any) -> Any:
    """Return a property as JSON would hold it."""
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | float | int):
        return getattr(value, "value", value)
    raise Uncapturable(f"a custom {type(value).__name__}")


def _look(artist: Any, names: tuple[str, ...], colours: tuple[str, ...] = ()) -> Look:
    look = {name: plain(getattr(artist, f"get_{name}")()) for name in names}
    alpha = None if isinstance(artist, Patch) else artist.get_alpha()
    return look | {name: plain(colors.to_rgba(getattr(artist, f"get_{name}")(), alpha)) for name in colours}


def _spaces(axes: Any) -> dict[str, Any]:
    if not hasattr(axes, "transData"):
        return {"": axes.transSubfigure}
    blended = {"x": axes.get_xaxis_transform(), "y": axes.get_yaxis_transform()}
    return {"xy": axes.transData, "": axes.transAxes, **blended}


def _space(transform: Any, axes: Any) -> str:
    if axes is None:
        return ""
    for name, known in _spaces(axes).items():
        if transform is known or transform == known:
            return name
    raise Uncapturable("marks in coordinates of their own")


def words_of(text: Text) -> Words:
    return Words(text=text.get_text() if text.get_visible() else "", look=_look(text, model.TEXT, ("color",)))


def scale_of(mappable: Any) -> ColourScale:
    norm, colour_map = mappable.norm, mappable.cmap
    if (name := type(norm).__name__) not in model.NORMS or getattr(norm, "extend", "neither") != "neither":
        raise Uncapturable(f"a colour scale of the kind {name}")
    if mappable.get_array() is not None:
        mappable.autoscale_None()
    ends = [colour_map.get_under(), colour_map.get_over(), colour_map.get_bad()]
    look = {"norm": name, "values": [plain(getattr(norm, each)) for each in model.NORMS[name]]}
    return ColourScale(colours=np.vstack([colour_map(np.arange(colour_map.N)), *ends]), look=look)


def mark_of(artist: Any, axes: Any) -> Mark:
    """Capture an artist of a panel or a figure. Without `axes`, it is a swatch of a key."""
    if artist.get_path_effects():
        raise Uncapturable("path effects")
    if isinstance(artist, ScaleBar):
        return Mark(kind="scale bar", look={"lengths": plain(artist.lengths)}, texts=list(artist.labels))
    kinds = {Line2D: _line, QuadMesh: _mesh, Collection: _collection, Patch: _patch, Text: _text}
    capture = (
        _image
        if type(artist) is AxesImage
        else next((kinds[k] for k in kinds if isinstance(artist, k)), None)
    )
    if capture is None or isinstance(artist, FancyArrowPatch):
        raise Uncapturable(f"a {type(artist).__name__}")
    mark = capture(artist, axes)
    mark.look |= _look(artist, model.COMMON)
    label = str(artist.get_label() or "")
    mark.name = "" if label.startswith("_") else label
    if (
        axes is not None
        and (clip := artist.get_clip_path())
        and getattr(clip, "_patch", None) is not axes.patch
    ):
        outline = clip.get_fully_transformed_path().transformed(axes.transData.inverted())
        mark.clip = Mark(kind="patch", look={"space": "xy"}, arrays=_path_arrays([outline]))
    return mark


def _line(line: Any, axes: Any) -> Mark:
    look = _look(line, model.LINE, model.LINE_COLOURS)
    look["linestyle"] = plain(line._unscaled_dash_pattern) if line.is_dashed() else line.get_linestyle()
    if str(look["marker"]).startswith("$") or isinstance(line.get_markevery(), tuple):
        raise Uncapturable("custom markers")
    look["space"] = _space(line._transform, axes)
    if isinstance(line, AxLine):
        ends = {"through": plain([line.get_xy1(), line.get_xy2()]), "slope": plain(line.get_slope())}
        return Mark(kind="endless line", look=look | ends)
    return Mark(kind="line", look=look, arrays={"points": line.get_xydata()})


def _path_arrays(paths: Any) -> dict[str, Any]:
    parts = [np.r_[1, np.full(len(each), 2)][:-1] if each.codes is None else each.codes for each in paths]
    points = np.vstack([np.empty((0, 2)), *(each.vertices for each in paths)])
    codes = np.concatenate([[], *parts])
    # The point that closes an outline is never read, and need not lie near it.
    starts = np.maximum.accumulate(np.where(codes == Path.MOVETO, np.arange(len(codes)), 0))
    points[codes == Path.CLOSEPOLY] = points[starts[codes == Path.CLOSEPOLY]]
    return {"points": points, "codes": codes, "lengths": [len(each) for each in paths]}


def _collection(shapes: Any, axes: Any) -> Mark:
    kinds: dict[type, MarkKind] = {
        PathCollection: "dots",
        FillBetweenPolyCollection: "band",
        LineCollection: "segments",
    }
    kind = next((name for each, name in kinds.items() if isinstance(shapes, each)), None)
    if kind is None and (
        type(shapes).__name__ not in _PLAIN_COLLECTIONS or any(getattr(shapes, "hatches", ()))
    ):
        raise Uncapturable(f"a {type(shapes).__name__}")
    shapes.update_scalarmappable()
    arrays = _path_arrays(shapes.get_paths())
    arrays |= {"facecolor": shapes.get_facecolor(), "edgecolor": shapes.get_edgecolor()}
    arrays["linewidth"] = shapes._us_lw
    if shapes.get_array() is not None:
        arrays["values"] = shapes.get_array()
    if kind == "dots":
        arrays |= {"offsets": shapes.get_offsets(), "sizes": shapes.get_sizes()}
    elif np.any(shapes.get_offsets()):
        raise Uncapturable("shapes that are repeated at offsets")
    look = _look(shapes, ("hatch", "capstyle", "joinstyle"))
    look |= {"dashes": plain(shapes._us_linestyles), "antialiased": bool(np.all(shapes.get_antialiased()))}
    look["space"] = _space(shapes.get_offset_transform() if kind == "dots" else shapes.get_transform(), axes)
    return Mark(kind=kind or "shapes", look=look, arrays=arrays)


def _patch(patch: Any, axes: Any) -> Mark:
    path = patch.get_path()
    look = _look(patch, model.PATCH, model.PATCH_COLOURS)
    look |= {"space": _space(patch.get_data_transform(), axes), "steps": path._interpolation_steps}
    look["hatchcolor"] = plain(patch.get_hatchcolor())
    arrays = _path_arrays([patch.get_patch_transform().transform_path(path)])
    is_bar = isinstance(patch, Rectangle) and (patch.sticky_edges.x or patch.sticky_edges.y)
    look["grows"] = "y" if patch.sticky_edges.y else "x"
    return Mark(kind="bar" if is_bar else "patch", look=look, arrays=arrays)


def _image(image: Any, axes: Any) -> Mark:
    values = image.get_array()
    look = _look(image, ("interpolation", "interpolation_stage"))
    look |= {"origin": image.origin, "space": _space(image.get_transform(), axes)}
    arrays = {
        "values": values / 255 if values.ndim == 3 and values.dtype.kind in "iu" else values,
        "points": np.reshape(image.get_extent(), (2, 2)).T,
        "alpha": 1 if image.get_alpha() is None else image.get_alpha(),
    }
    return Mark(kind="image", look=look, arrays=arrays, scale=scale_of(image) if values.ndim == 2 else None)


def _mesh(mesh: Any, axes: Any) -> Mark:
    look = _look(mesh, ("alpha",)) | {"shading": mesh._shading, "space": _space(mesh.get_transform(), axes)}
    arrays = {"points": mesh.get_coordinates(), "values": mesh.get_array(), "edgecolor": mesh.get_edgecolor()}
    return Mark(kind="mesh", look=look, arrays=arrays, scale=scale_of(mesh))


def _text(text: Any, axes: Any) -> Mark:
    look = words_of(text).look
    if box := text.get_bbox_patch():
        look["box"] = _look(box, ("linewidth",), model.PATCH_COLOURS) | {"pad": box.get_boxstyle().pad}
    if not isinstance(text, Annotation):
        look["space"], point = _space(text.get_transform(), axes), text.get_unitless_position()
        return Mark(kind="text", look=look, arrays={"points": np.array([point])}, texts=[text.get_text()])
    if set(text.arrowprops or {}) - set(model.ARROW):
        raise Uncapturable("an arrow of a custom shape")
    systems = plain([text.xycoords, text.anncoords])
    arrow = text.arrowprops and {name: plain(value) for name, value in text.arrowprops.items()}
    look |= {
        "systems": systems,
        "at": plain(text.xyann),
        "arrow": arrow,
        "space": "xy" if "data" in str(systems) else "",
    }
    point = [axes.convert_xunits(text.xy[0]), axes.convert_yunits(text.xy[1])]
    return Mark(kind="text", look=look, arrays={"points": np.array([point], float)}, texts=[text.get_text()])


def properties(look: Look, names: tuple[str, ...], zoom: float) -> dict[str, Any]:
    """Return these properties for matplotlib. Text is scaled by `zoom`, and lines shrink with it."""
    found = {name: _as_tuples(look[name]) for name in names if look.get(name) is not None}
    for name in found.keys() & {"linewidth", "markersize", "markeredgewidth", "length", "width"}:
        found[name] *= min(zoom, 1)
    if "fontsize" in found:
        found["fontsize"] = max(found["fontsize"] * zoom, min(found["fontsize"], _SMALLEST_FONT))
    return found


def text_properties(look: Look, zoom: float) -> dict[str, Any]:
    return properties(look, (*model.TEXT, "color"), zoom)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def colouring(scale: ColourScale | None) -> dict[str, Any]:
    """Return the colour map and the norm."""
    if scale is None:
        return {}
    *_, under, over, bad = scale.colours
    name = scale.look["norm"]
    norm = getattr(colors, name)(*scale.look["values"][: len(model.NORMS[name])])
    return {"cmap": colors.ListedColormap(scale.colours[:-3], under=under, over=over, bad=bad), "norm": norm}


def _paths(mark: Mark) -> list[Path]:
    cuts, steps = np.cumsum(mark.arrays["lengths"]).astype(int), min(mark.look.get("steps", 1), 1000)
    pieces = zip(np.split(mark.arrays["points"], cuts), np.split(mark.arrays["codes"], cuts), strict=True)
    return [Path(points, codes if len(codes) else None, steps) for points, codes in pieces][:-1]


def artist_of(mark: Mark, zoom: float) -> Any:
    """Return a line, a collection or a patch that is in no panel yet."""
    look, arrays, shrink = mark.look, mark.arrays, min(zoom, 1)
    if mark.kind in model.COLLECTIONS:
        return PathCollection(
            _paths(mark),
            arrays["sizes"] * shrink**2 if mark.kind == "dots" else None,
            facecolors=arrays["facecolor"],
            edgecolors=arrays["edgecolor"],
            linewidths=arrays["linewidth"] * shrink,
            linestyles=list(_as_tuples(look["dashes"])),
            transform=IdentityTransform(),
            **properties(look, ("hatch", "capstyle", "joinstyle", "antialiased"), zoom),
        )
    if mark.kind in ("bar", "patch"):
        names = (*model.PATCH, *model.PATCH_COLOURS, "hatchcolor")
        return PathPatch(_paths(mark)[0], **properties(look, names, zoom))
    own = properties(look, (*model.LINE, *model.LINE_COLOURS, "linestyle"), zoom)
    if mark.kind == "endless line":
        first, second = _as_tuples(look["through"])
        return AxLine(first, second, look["slope"], **own)
    return Line2D(arrays["points"][:, 0], arrays["points"][:, 1], **own | {"markevery": look["markevery"]})


def add_mark(axes: Any, mark: Mark, zoom: float) -> None:
    """Draw a mark in a panel or a figure."""
    look, arrays = mark.look, mark.arrays
    if mark.kind == "scale bar":
        below, beside = mark.texts
        axes.add_artist(
            ScaleBar(axes, _as_tuples(look["lengths"]), (below, beside), max(9 * zoom, _SMALLEST_FONT))
        )
        return
    space = _spaces(axes)[look["space"]]
    artist: Artist
    if mark.kind == "text":
        artist = _add_text(axes, mark, space, zoom)
    elif mark.kind == "image":
        own = properties(look, ("interpolation", "interpolation_stage", "origin"), zoom) | colouring(
            mark.scale
        )
        alpha = arrays["alpha"] if arrays["alpha"].ndim else float(arrays["alpha"])
        extent = arrays["points"].T.ravel()
        artist = axes.imshow(arrays["values"], extent=extent, alpha=alpha, transform=space, **own)
    elif mark.kind == "mesh":
        own = properties(look, ("alpha", "shading"), zoom) | colouring(mark.scale)
        x, y, edges = arrays["points"][..., 0], arrays["points"][..., 1], arrays["edgecolor"]
        artist = axes.pcolormesh(x, y, arrays["values"], edgecolors=edges if len(edges) else "none", **own)
    elif mark.kind in model.COLLECTIONS:
        artist = shapes = artist_of(mark, zoom)
        if mark.kind == "dots":
            shapes.set(offsets=np.ma.masked_invalid(arrays["offsets"]), offset_transform=space)
        else:
            shapes.set_transform(space)
        axes.add_collection(shapes, autolim=False)
    else:
        artist = artist_of(mark, zoom)
        artist.set_transform(space)
        axes.add_artist(artist)
    artist.set(**properties(look, model.COMMON, zoom))
    if mark.clip:
        artist.set_clip_path(_paths(mark.clip)[0], axes.transData)


def _add_text(axes: Any, mark: Mark, space: Any, zoom: float) -> Any:
    look, ((x, y),), (text,) = mark.look, mark.arrays["points"], mark.texts
    own = text_properties(look, zoom)
    if box := look.get("box"):
        style = {"boxstyle": f"square,pad={float(box['pad'])}"}
        own["bbox"] = properties(box, ("linewidth", *model.PATCH_COLOURS), zoom) | style
    if "systems" not in look:
        return axes.text(x, y, text, transform=space, **own)
    arrow = look["arrow"] and properties(look["arrow"], model.ARROW, zoom)
    return axes.annotate(text, (x, y), tuple(look["at"]), *_as_tuples(look["systems"]), arrow, **own)
