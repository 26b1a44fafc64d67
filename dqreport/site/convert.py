"""nbconvert: a page's cells as HTML, and the default renderer, which puts dqreport's own frame around them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import nbformat
from markupsafe import Markup
from nbconvert.exporters import TemplateExporter

from dqreport.errors import DqError
from dqreport.history.files import write_whole
from dqreport.project.settings import Project
from dqreport.site.cells import Page, from_markdown
from dqreport.site.contents import Contents
from dqreport.site.output import put
from dqreport.site.templating import fill

_TEMPLATE = """
{%- for cell in nb.cells %}
{{ cell.source | from_markdown if cell.cell_type == "markdown" else cell.source }}
{%- endfor %}
"""


class Converter:
    """Keeps the HTML of frozen pages between builds, for as long as this package's site code is the same."""

    def __init__(self, project: Project, problems: list[str]) -> None:
        self._problems = problems
        self._exporter = TemplateExporter(
            raw_template=_TEMPLATE, filters={"from_markdown": from_markdown}, default_preprocessors=[]
        )
        code = sorted(path for pattern in ("*.py", "templates/*") for path in Path(__file__).parent.glob(pattern))
        self._edition = hashlib.sha256(b"".join(path.read_bytes() for path in code)).hexdigest()[:12]
        self._cache = project.work_dir / "converted"

    def body(self, page: Page) -> str:
        kept = self._kept(page)
        if page.frozen and kept.exists():
            return page.lead + kept.read_text(encoding="utf-8")
        try:
            cells = page.cells()
        except DqError as error:
            self._problems.append(str(error))
            return page.lead + fill("unreadable", message=str(error))
        notebook = nbformat.from_dict({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})
        html = self._exporter.from_notebook_node(notebook)[0] if cells else ""
        if page.frozen:
            write_whole(kept, html.encode())
        return page.lead + html

    def keep_only(self, pages: Iterable[Page]) -> None:
        for path in set(self._cache.glob("*")) - set(map(self._kept, pages)):
            path.unlink()

    def _kept(self, page: Page) -> Path:
        return self._cache / f"{self._edition}-{page.frozen}.html"


def render_plain(contents: Contents, converter: Converter, target: Path) -> None:
    for page in contents.pages:
        put(target / page.path, fill("frame", site=contents, page=page, body=Markup(converter.body(page))))
