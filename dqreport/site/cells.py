"""Pages as notebooks. A page's cells are the author's Markdown, or HTML that is safe for either renderer."""

import base64
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from typing import Any

from nbconvert.filters.markdown_mistune import markdown2html_mistune
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from dqreport.site.inert import inert

Cell = dict[str, Any]
_PICTURES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif")
_NEEDS_SCRIPTS = '<p class="dqs-muted">This output needs scripts, which pages do not run. Show it as a picture.</p>'


@dataclass(frozen=True)
class Page:
    path: str  # from the site's root
    title: str
    cells: Callable[[], list[Cell]]
    lead: str = ""  # HTML above the cells
    frozen: str | None = None  # names cells that never change, so that they are converted only once

    @property
    def root(self) -> str:
        return "../" * self.path.count("/")

    @property
    def archival(self) -> bool:
        """Past versions are many, and are left out of navigation and search."""
        return self.path.startswith("datasets/") and self.path.count("/") == 3


def html_cell(html: str) -> Cell:
    return {"cell_type": "raw", "metadata": {"format": "text/html"}, "source": html}


def markdown_cell(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def shown(cells: Iterable[Cell]) -> Iterator[Cell]:
    """An executed notebook as a page's cells: code folded away, and every output made inert."""
    code: list[str] = []
    for cell in cells:
        tags, source = set(cell["metadata"].get("tags", ())), "".join(cell["source"])
        if tags & {"remove-cell", "injected-parameters"} or not source.strip():
            continue
        if cell["cell_type"] == "markdown":
            yield from _folded(code)
            yield markdown_cell(_with_attachments(source, cell.get("attachments", {})))
            continue
        code += [] if "remove-input" in tags else [source]
        if outputs := "" if "remove-output" in tags else "".join(map(_output, cell["outputs"])):
            yield from _folded(code)
            yield html_cell(outputs)
    yield from _folded(code)


def _folded(code: list[str]) -> Iterator[Cell]:
    """The code gathered so far as one fold, after which the list is empty."""
    if code:
        coloured = _coloured("\n\n".join(code))
        yield html_cell(f'<details class="dqs-code"><summary>Code</summary><pre>{coloured}</pre></details>')
    code.clear()


@lru_cache(maxsize=1024)
def _coloured(source: str) -> str:
    return highlight(source, *_colouring())


@cache
def _colouring() -> tuple[PythonLexer, HtmlFormatter]:
    return PythonLexer(), HtmlFormatter(nowrap=True)


def _output(output: Cell) -> str:
    if output["output_type"] == "stream":
        lines = (line.rstrip("\r").rpartition("\r")[2] for line in "".join(output["text"]).split("\n"))
        return _text("\n".join(lines))
    if output["output_type"] == "error":
        return _text("\n".join(output["traceback"]), "dqs-text dqs-trace")
    data = {kind: "".join(body) for kind, body in output["data"].items()}
    scripted = "<script" in data.get("text/html", "")
    picture = next((kind for kind in _PICTURES if kind in data), None)
    if "text/html" in data and not (scripted and picture):
        html = inert(data["text/html"]) + (_NEEDS_SCRIPTS if scripted else "")
    elif picture:
        # As an image, an SVG can neither run nor fetch anything.
        encoded = base64.b64encode(data[picture].encode()).decode() if "svg" in picture else data[picture].strip()
        html = f'<img class="dqs-picture" alt="A figure" src="data:{picture};base64,{escape(encoded)}">'
    elif "text/markdown" in data:
        html = from_markdown(data["text/markdown"])
    else:
        return _text(data.get("text/plain", ""))
    return f'<div class="dqs-output">{html}</div>'


@lru_cache(maxsize=1024)
def from_markdown(text: str) -> str:
    return inert(markdown2html_mistune(text))


def _text(text: str, style: str = "dqs-text") -> str:
    return f'<pre class="{style}">{escape(text.rstrip())}</pre>' if text.strip() else ""


def _with_attachments(text: str, attachments: dict[str, dict[str, str]]) -> str:
    for name, forms in attachments.items():
        for kind, encoded in forms.items():
            text = text.replace(f"attachment:{name}", f"data:{kind};base64,{''.join(encoded).strip()}")
    return text
