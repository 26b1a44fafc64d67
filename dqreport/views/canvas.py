"""What charts are drawn on: matplotlib's SVG renderer with no Figure, which makes a chart cost about a millisecond.

Shapes stretch to the width of the page, while text and marks are placed by percentage and keep their size. So one
drawing reads on a phone and on a wide screen.
"""

import io
from collections.abc import Sequence
from html import escape

import numpy as np
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

Point = tuple[float, float]  # across, from 0 to 1; down, in pixels
_UNITS = 1000
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


class Canvas:
    def __init__(self, height: int) -> None:
        self.height = height
        self._out = io.StringIO()
        self._renderer = RendererSVG(_UNITS, height, self._out, metadata=_NO_METADATA)
        # With no pen and a black face the renderer writes no style, which leaves colour to the page's theme.
        self._pen = self._renderer.new_gc()
        self._pen.set_linewidth(0)
        self._pen.set_snap(False)
        self._renderer.writer.flush()
        self._shapes: list[str] = []
        self._fixed: list[str] = []

    def stroke(self, lines: Sequence[Sequence[Point]], colour: str, width: float = 1, dashed: bool = False) -> None:
        dashes = ";stroke-dasharray:4 4" if dashed else ""
        pen = f"stroke:{colour};stroke-width:{width};stroke-linejoin:round;vector-effect:non-scaling-stroke"
        self._draw(lines, f"fill:none;{pen}{dashes}")

    def fill(self, polygons: Sequence[Sequence[Point]], colour: str, opacity: float = 1) -> None:
        self._draw(polygons, f"fill:{colour};opacity:{opacity}")

    def text(self, at: Point, text: str, anchor: str = "start", dx: int = 0, colour: str | None = None) -> None:
        style = f' style="fill:{colour}"' if colour else ""
        self._fixed.append(f'<text {_place(at)} dx="{dx}" text-anchor="{anchor}"{style}>{escape(text)}</text>')

    def mark(self, at: Point, outline: str, colour: str, tip: str) -> None:
        shape = f'<path d="{outline}" style="fill:{colour}"><title>{escape(tip)}</title></path>'
        self._fixed.append(f'<svg {_place(at)} style="overflow:visible">{shape}</svg>')

    def svg(self, label: str, width: str = "100%") -> str:
        box = f'viewBox="0 0 {_UNITS} {self.height}" preserveAspectRatio="none"'
        return (
            f'<svg role="img" aria-label="{escape(label)}" height="{self.height}" style="display:block;width:{width};'
            f'overflow:visible;font-size:11px;fill:var(--dq-muted,currentColor)">'
            f'<svg {box} style="overflow:visible">{"".join(self._shapes)}</svg>{"".join(self._fixed)}</svg>'
        )

    def _draw(self, pieces: Sequence[Sequence[Point]], style: str) -> None:
        points = [(round(x * _UNITS), round(self.height - y, 1)) for piece in pieces for x, y in piece]
        if not points:
            return
        codes = [Path.LINETO if n else Path.MOVETO for piece in pieces for n in range(len(piece))]
        self._out.seek(0)
        self._out.truncate()
        self._renderer.draw_path(self._pen, Path(np.array(points), np.array(codes)), IdentityTransform(), (0, 0, 0))
        drawn = " ".join(self._out.getvalue().split())
        self._shapes.append(drawn.replace("<path ", f'<path style="{style}" '))


def _place(at: Point) -> str:
    return f'x="{100 * at[0]:.4g}%" y="{at[1]:.0f}"'


def box(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
