"""CSV and its relatives. DuckDB reads a well-formed file; one that is not is read record by record."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TextIO

from dqreport.errors import DqError
from dqreport.project.datasets import TableOptions
from dqreport.records.wording import count
from dqreport.sources.engines.engine import QueryFailed
from dqreport.sources.files.header import ROWS_LOOKED_AT, Row, filled, find_header, refuse_a_record
from dqreport.sources.files.locate import File, plain, reading
from dqreport.sources.files.parts import Part, join, spool
from dqreport.sources.relation import Guess, Relation
from dqreport.sources.sql import any_of, string, verbatim
from dqreport.sources.typed import with_kinds

GUESS_FROM_BYTES = 4 * 2**20  # from this size on, a pass of its own to settle the types is worth saving
LONGEST_FIELD = 16 * 2**20
_NO_DELIMITER = "\x1f"
_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", _NO_DELIMITER: None}


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: tuple[str, ...]
    records_above: int
    line: int  # on which the header starts
    head: str  # the text down to the end of the header
    spaced: bool  # a space follows each delimiter, and is no part of the next field


def read_delimited(files: Sequence[File], options: TableOptions) -> Relation:
    csv.field_size_limit(LONGEST_FIELD)
    groups: dict[Layout, list[File]] = {}
    layout = None
    for file in files:
        file = plain(file, options.encoding)
        layout = _layout(file, options, layout)
        groups.setdefault(layout, []).append(file)
    first = next(iter(groups))
    large = sum(file.path.stat().st_size for alike in groups.values() for file in alike) >= GUESS_FROM_BYTES
    notes = [f"header on line {first.line}" + (f", below {count(first.line - 1, 'skipped line')}" * (first.line > 1))]
    notes += (
        [f"separated by {name}{' and spaces' * first.spaced}"]
        if (name := _NAMES.get(first.delimiter, repr(first.delimiter)))
        else []
    )
    hint = f" The header was taken from line {first.line}; `header_row` and `delimiter` set another."

    def relation(parts: list[Part], *, guessing: bool = False) -> Relation:
        joined = join(parts)
        rows = joined.relation(notes, hint, 0 if guessing else joined.count_blank_rows())
        known = first.delimiter != ";"
        typed = with_kinds(rows, options, unnamed=joined.unnamed, mark_is_known=known, guessing=guessing)
        typed = replace(typed, storage="text" if large else None)
        if not typed.guess:
            return typed
        whole = [typed.guess.doubts.get(""), verbatim(joined.blank) if joined.blank else None]
        return replace(typed, guess=Guess(typed.guess.doubts | {"": any_of(filter(None, whole))}, settled))

    def settled() -> Relation:
        try:
            return relation([part for layout, alike in groups.items() for part in _parts(layout, alike)])
        except QueryFailed:
            return relation([_by_record(layout, alike) for layout, alike in groups.items()])

    if not large or options.types:
        return settled()
    try:
        return relation([part for layout, alike in groups.items() for part in _parts(layout, alike)], guessing=True)
    except QueryFailed:
        return settled()


def _open(file: File) -> TextIO:
    return file.path.open(encoding="utf-8-sig", newline="")


def _layout(file: File, options: TableOptions, previous: Layout | None) -> Layout:
    with reading(file, options.encoding), _open(file) as text:
        if previous and text.read(len(previous.head)) == previous.head and previous.head.endswith("\n"):
            return previous
        text.seek(0)
        lines = list(islice(iter(lambda: text.readline(LONGEST_FIELD), ""), ROWS_LOOKED_AT + (options.header_row or 0)))
        if any("\0" in line for line in lines[:2]):
            raise UnicodeError
    given = options.delimiter and options.delimiter.replace("\\t", "\t")
    if given and len(given) != 1:
        raise DqError("`delimiter` is one character.")
    tried = [found for delimiter in ([given] if given else _NAMES) if (found := _try(lines, delimiter, options))]
    if not tried:
        where = f" on line {options.header_row}" if options.header_row else ""
        raise DqError(f"{file.name} is empty{where}: it has no header.")
    _, layout = max(tried, key=lambda found: found[0])
    if not options.header_row:
        refuse_a_record(layout.header, file.name)
    return layout


def _try(
    lines: list[str], delimiter: str, options: TableOptions, *, spaced: bool = False
) -> tuple[tuple[int, int], Layout] | None:
    """The layout under one delimiter, with how well it fits: the rows that agree with the header, and its width."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        pass
    if options.header_row:
        index = ends.index(options.header_row - 1) if options.header_row - 1 in ends[:-1] else None
    else:
        index = find_header(rows)
    if index is None or not filled(rows[index]):
        return None
    header, body = rows[index], [row for row in rows[index + 1 :] if filled(row)]
    if not spaced and len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]):
        return _try(lines, delimiter, options, spaced=True)
    agreeing = sum(len(row) >= len(header) and not filled(row[len(header) :]) for row in body)
    layout = Layout(delimiter, tuple(header), index, ends[index] + 1, "".join(lines[: ends[index + 1]]), spaced)
    below_titles = not options.header_row and any(map(filled, rows[:index]))
    if len(header) == 1 or (below_titles and agreeing * 2 <= len(body)):
        return (0, int(delimiter == _NO_DELIMITER)), layout
    return (1 + agreeing, len(header)), layout


def _parts(layout: Layout, files: list[File]) -> list[Part]:
    # DuckDB counts the lines to skip in its own way if they hold quotes, and takes these marks for a pattern.
    odd = (layout.records_above and '"' in layout.head) or any(set("*?[") & set(str(file.path)) for file in files)
    if odd or layout.spaced or "\n" in "".join(layout.header):
        return [_by_record(layout, files)]
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(layout.header)))
    rows = (
        f"read_csv([{', '.join(string(file.path) for file in files)}], columns = {{{columns}}}, auto_detect = false, "
        f"delim = {string(layout.delimiter)}, quote = '\"', escape = '\"', skip = {layout.records_above}, "
        "header = true, strict_mode = true, hive_partitioning = false, compression = 'none', buffer_size = 16777216)"
    )
    return [Part(layout.header, rows, [files])]


def _by_record(layout: Layout, files: list[File]) -> Part:
    part = Part(layout.header, "")
    spool(part, (row for file in files for row in _records(layout, file, part)))
    return part


def _records(layout: Layout, file: File, part: Part) -> Iterator[Row]:
    width = len(layout.header)
    with reading(file, "utf-8"), _open(file) as text:
        text.read(len(layout.head))
        above = len(layout.head.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n").split("\n"))
        reader = csv.reader(text, delimiter=layout.delimiter, skipinitialspace=layout.spaced, strict=True)
        while True:
            start = above + reader.line_num + 1
            try:
                row = next(reader, None)
            except csv.Error:
                end = above + reader.line_num
                place = f"line {start}" if end == start else f"lines {start} to {end}"
                part.reject(f"{file.name}, {place}", "a quote is not closed where its field ends", "")
                continue
            if row is None:
                return
            if len(row) == width:
                yield row
            elif len(row) > width and not filled(row[width:]):
                yield row[:width]
            elif filled(row):
                reason = f"{count(len(row), 'field')} where the header has {width}"
                part.reject(f"{file.name}, line {start}", reason, layout.delimiter.join(row))
            elif width == 1:
                yield [""]
