"""Users' text inside GitHub's Markdown, where it stays text: no markup, mention, reference, emoji or formula."""

import re
from collections.abc import Iterable, Sequence

from dqreport.records.secrets import scrub
from dqreport.records.wording import shorten

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "<span>$</span>"}
_MARKUP = re.compile(r"[&<>$\\`*\[\]|~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub looks for these after it has undone escapes, so only a character in between stops it.
_LIVE = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=[a-z+-][\w+-]*:)", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


def one_line(value: object, limit: int = 2000) -> str:
    """Scrubbed, shortened, and with a space for each run of line breaks and control characters."""
    return shorten(re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", scrub(str(value))).strip(), limit)


def text(value: object, limit: int = 2000) -> str:
    """One line of prose, also fit for a table's cell. `limit` counts characters before escaping."""
    line = _LIVE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", one_line(value, limit))
    line = _MARKUP.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), line)
    return _LIST_NUMBER.sub(r"\1\\\2", line)


def code(value: object, limit: int = 2000) -> str:
    """A code span. In a table, use `code_cell`."""
    line = one_line(value, limit) or " "
    ticks, gap = _fence(line, 1), " " if "`" in line else ""
    return f"{ticks}{gap}{line}{gap}{ticks}"


def code_cell(value: object, limit: int = 200) -> str:
    """A code span in a table, where a bar would end the cell."""
    return code(value, limit).replace("|", r"\|")


def block(content: str, language: str = "", limit: int = 20_000) -> str:
    """A fenced block that its content cannot end."""
    content = shorten(scrub(content), limit)
    fence = _fence(content, 3)
    return f"{fence}{language}\n{content}\n{fence}"


def link(label: str, url: str | None) -> str:
    """`label`, which is Markdown already, as a link if there is an address."""
    if not url:
        return label
    address = re.sub(r"[ -\"()<>\\|`]", lambda found: f"%{ord(found[0]):02X}", one_line(url))
    return f"[{label}]({address})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are Markdown already, from `text`, `code_cell` or `link`."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _fence(content: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", content))])
