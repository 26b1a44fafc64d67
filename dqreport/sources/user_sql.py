"""Users' SQL, bound to relations: names are looked up as in any check, and text is never compared as a number."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dqreport.errors import DqError, UsageError
from dqreport.sources.engines.duck import local
from dqreport.sources.fields import TIMES, Field, Kind, NoSuchColumn, family, find_field, folded
from dqreport.sources.frames import localized
from dqreport.sources.masks import masked_outputs
from dqreport.sources.relation import PLURAL, Operand, Relation
from dqreport.sources.sql import FALSE, Sql, aliased, any_of, bracketed, column, count_where, name, named, select

AS_OF = "dq_as_of"
_QUOTED_OR_AS_OF = re.compile(r"""('(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n]*)|(?<![:\w]):as_of\b""")
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Drop, exp.Lock, exp.Alter, exp.Set, exp.Pragma)
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Min, exp.Max, exp.Greatest, exp.Least, exp.Ordered)
_COMPARISONS = (*_ORDERINGS, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Coalesce)
_ON_NUMBERS = (exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Pow, exp.Neg, exp.Sum, exp.Avg, exp.Abs, exp.Round, exp.Floor)
_ON_NUMBERS_TOO = (exp.Ceil, exp.Sqrt, exp.Ln, exp.Median, exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance)
_ON_TIMES = (exp.TimestampTrunc, exp.DateTrunc, exp.DateDiff, exp.Extract, exp.Year, exp.Month, exp.Day, exp.Hour)
_ON_TEXT = (exp.Length, exp.Lower, exp.Upper, exp.Trim, exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpFullMatch)
_ON_TEXT_TOO = (exp.Substring, exp.Left, exp.Right, exp.StartsWith, exp.EndsWith, exp.Contains, exp.Replace)

Lookup = Callable[[str], Relation | None]


def parse(text: str, dialect: str = "duckdb") -> Sql:
    """One expression or one query, which may only read."""
    marked = _QUOTED_OR_AS_OF.sub(lambda found: found[1] or f"{AS_OF}()", text)
    try:
        trees = [tree for tree in sqlglot.parse(marked, read=dialect) if tree and not isinstance(tree, exp.Semicolon)]
    except SqlglotError as error:
        [first, *_] = getattr(error, "errors", None) or [{"description": str(error)}]
        near = f" near '{first['highlight']}'" if first.get("highlight") else ""
        raise UsageError(f"This SQL cannot be read{near}: {text}") from None
    if len(trees) != 1 or trees[0].find(*_WRITES):
        raise UsageError(f"SQL here is one query or condition, which only reads: {text}")
    return trees[0]


def columns_in(text: str) -> tuple[str, ...]:
    """Words of some SQL that may be the names of columns."""
    words = re.findall(r"""'(?:[^']|'')*'|"((?:[^"]|"")+)"|(\w+)\b(?!\s*\()""", text)
    return tuple(dict.fromkeys(quoted.replace('""', '"') or bare for quoted, bare in words if quoted or bare))


def aggregates_in(tree: Sql) -> list[Sql]:
    """The calls that reduce the rows to one value: not those over a window, or in a subquery."""
    parts = list(tree.walk(prune=lambda node: isinstance(node, exp.Window | exp.Query)))
    calls = [node for node in parts if isinstance(node, exp.Func)]
    return [call for call in calls if isinstance(call, exp.AggFunc) or _is_duckdb_aggregate(call)]


def _is_duckdb_aggregate(call: exp.Func) -> bool:
    return isinstance(call, exp.Anonymous) and call.name.lower() != AS_OF and call.name.lower() in _duckdb_aggregates()


@cache
def _duckdb_aggregates() -> set[str]:
    listed = local().execute("SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'")
    return {function for (function,) in listed}


def selects_one_aggregate(query: Sql) -> bool:
    query = query.unnest()
    if not isinstance(query, exp.Select) or len(query.selects) != 1 or query.args.get("group"):
        return False
    alone = not query.args.get("from_") and not query.args.get("where")
    nested = any(selects_one_aggregate(inner) for inner in query.selects[0].find_all(exp.Select))
    return bool(aggregates_in(query.selects[0])) or (alone and nested)


def is_condition(tree: Sql, operands: list[Operand]) -> bool:
    """False for what is plainly a number or text, which some engines would take for true."""
    node = tree.unnest()
    if any(node == operand.value.unnest() for operand in operands):
        return operands[0].kind == "boolean" or operands[0].field.type == "tinyint(1)"
    return _gives(node, lambda column: None) in (None, "boolean") and not node.is_string


@dataclass(frozen=True)
class Bound:
    """`stray` is true of rows with a value that is not of the kind that the SQL needs."""

    tree: Sql
    operands: list[Operand]
    masked: bool

    @property
    def stray(self) -> Sql:
        return any_of(operand.stray for operand in self.operands)


@dataclass
class Binder:
    this: Relation
    as_of: datetime
    lookup: Lookup = lambda name: None
    holds: list[Relation] = field(default_factory=list)  # other datasets that the SQL named

    def expression(self, text: str) -> Bound:
        """A condition or an aggregate on the rows of `this`."""
        tree = exp.Paren(this=parse(text, self.this.sql_dialect))
        if isinstance(tree.this, exp.Query | exp.Alias) and not isinstance(tree.this, exp.Subquery):
            raise UsageError(f"This must be a condition or an expression, and not a whole query: {text}")
        operands, tables = self._bind(tree)
        reads_masked = any(f.masked for table in tables for f in table.fields) or any(
            operand.field.masked for operand, shown in operands if shown
        )
        return Bound(tree, [operand for operand, _ in operands], reads_masked)

    def query(self, text: str) -> Relation:
        tree = parse(text, self.this.sql_dialect)
        if not isinstance(tree, exp.Query):
            raise UsageError(f"This must be a query, like `select … from this`: {text}")
        tree = tree.unnest()
        written = tree.copy()
        _, tables = self._bind(tree)
        for index, selected in enumerate(tree.selects):
            if not selected.output_name and not selected.is_star:
                selected.replace(named(selected.copy(), written.selects[index].sql("duckdb")[:60].lower()))
        inherited = {f.key: f for table in tables for f in table.fields}
        fields = masked_outputs(written, self.this.engine.describe(tree), [f for t in tables for f in t.fields])
        fields = [_inheriting(each, inherited.get(each.key)) for each in fields]
        reading = next((t.reading for t in tables if t.reading.rejected), replace(self.this.reading, notes=(), hint=""))
        holds = (self.this, *self.holds)
        return replace(
            self.this, source=tree, fields=tuple(fields), reading=reading, frame=None, holds=holds, used=set()
        )

    def _bind(self, tree: Sql) -> tuple[list[tuple[Operand, bool]], list[Relation]]:
        """Change the tree in place. Gives the operands read from the row, and the relations read by queries."""
        tables = {id(node): found for node in tree.find_all(exp.Table) if (found := self._relation(node, tree))}
        aliases = {folded(node.alias) for node in tree.find_all(exp.Alias)}
        aliases |= {folded(c.name) for node in tree.find_all(exp.TableAlias) for c in node.columns}
        places = {
            id(node): place for node in tree.find_all(exp.Column) if (place := self._place(node, tables, aliases))
        }
        columns = [node for node in tree.find_all(exp.Column) if id(node) in places]
        kinds = {id(node): _needed(node, lambda c: places[id(c)][1] if id(c) in places else None) for node in columns}
        operands, readings = [], {id(relation): {} for relation in tables.values()}  # type: ignore[var-annotated]
        for node in columns:
            relation, found, in_row = places[id(node)]
            kind = kinds[id(node)]
            operand = relation.operand(found, kind)
            if found.kind == "text" and not kind and isinstance(_parent(node), _ORDERINGS):
                operand = replace(operand, value=relation.engine.dialect.ordered(operand.value))
            if in_row:
                operands.append((operand, not node.find_ancestor(exp.Count, exp.CountIf, exp.Where)))
                value = operand.value.copy()
                if node.find_ancestor(exp.Select):
                    value = value.transform(lambda n: column(n.name, "this") if isinstance(n, exp.Column) else n)
                node.replace(bracketed(value))
            else:
                if kind or (found.strays and not isinstance(_parent(node), exp.Is | exp.Select | exp.Alias)):
                    readings[id(relation)][found.key] = operand
                node.set("this", name(found.key))
        times = [found for _, found, _ in places.values() if family(found.leans) == "timestamp"]
        beside = times[0] if times and not any(found.zoned for found in times) else None
        for node in list(tree.find_all(exp.Anonymous)):
            if node.name.lower() == AS_OF:
                node.replace(self.this.engine.dialect.time(self.this.clock(self.as_of, beside)))
        for node in [node for node in tree.find_all(exp.Table) if id(node) in tables]:
            relation = tables[id(node)]
            rows = aliased(_readable(relation, readings[id(relation)]).copy(), "this")
            rows.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this))
            for key in ("joins", "pivots", "sample", "laterals"):
                rows.set(key, node.args.get(key))
            node.replace(rows)
        return operands, list(tables.values())

    def _relation(self, node: exp.Table, tree: Sql) -> Relation | None:
        if node.db or not node.name or any(folded(cte.alias) == folded(node.name) for cte in tree.find_all(exp.CTE)):
            return None
        if node.name.lower() == "this":
            return self.this
        other = self.lookup(node.name)
        if other and other.engine is not self.this.engine:
            if self.this.engine is not local():
                raise DqError(f"'{node.name}' is not in the same database as this table. `references` can span two.")
            other = localized(other)
        self.holds += [other] if other else []
        return other

    def _place(self, node: exp.Column, tables: dict[int, Relation], aliases: set[str]) -> Any:
        """The relation and field that a column stands for, and whether it is of the row in hand."""
        if node.is_star or node.args.get("db"):
            return None
        qualifier, known, query = folded(node.table), True, node.find_ancestor(exp.Select)
        for source in _sources(query):
            if qualifier and qualifier != folded(source.alias_or_name):
                continue
            inner = [tables[id(source)]] if id(source) in tables else []
            if not inner:
                # Through a subquery, a column keeps its name unless the query gives that name to another.
                known = False
                passes = folded(node.name) not in aliases and (
                    isinstance(source, exp.Subquery) or not source.args.get("db")
                )
                inner = list(tables.values()) if passes and _is_derived(source) else []
            for relation in inner:
                if folded(node.name) in aliases and node.find_ancestor(exp.Order, exp.Having, exp.Qualify):
                    continue
                try:
                    return relation, relation.field(node.name), False
                except NoSuchColumn:
                    continue
        in_row = not isinstance(node.root(), exp.Query) or isinstance(node.root(), exp.Paren)
        if in_row and (qualifier == "this" or (not qualifier and query is None)):
            return self.this, self.this.field(node.name), True
        own = {folded(source.alias_or_name) for source in _sources(query)}
        if known and tables and not in_row and not qualifier and folded(node.name) not in aliases | own:
            find_field([f for relation in tables.values() for f in relation.fields], node.name)
        return None


def _sources(query: Sql | None) -> Iterator[Sql]:
    """What a query reads from, then what the queries around it do."""
    while query is not None:
        if start := query.args.get("from_"):
            yield start.this
        yield from (clause.this for key in ("joins", "laterals") for clause in query.args.get(key) or ())
        query = query.find_ancestor(exp.Select)


def _is_derived(source: Sql) -> bool:
    ctes = {folded(cte.alias) for cte in source.root().find_all(exp.CTE)}
    return isinstance(source, exp.Subquery) or folded(source.name) in ctes


def _readable(relation: Relation, readings: dict[str, Operand]) -> Sql:
    """The relation's rows for a query. A query has no failing row to put a stray in, so one is an error."""
    for operand in readings.values():
        if operand.stray is not FALSE:
            [(strays,)] = relation.engine.rows(select([count_where(operand.stray)], relation.source))
            if strays:
                raise DqError(
                    f"This SQL needs {PLURAL[operand.kind]} in '{operand.field.name}', and {strays:,} of its values "
                    "are not. Mend them, list them in `missing_values`, or use try_cast."
                )
    values = [readings[f.key].value if f.key in readings else relation.value(f) for f in relation.fields]
    return select([named(value, f.key) for value, f in zip(values, relation.fields, strict=True)], relation.source)


def _inheriting(field: Field, source: Field | None) -> Field:
    """A column that passes through a query keeps what is known of it."""
    if source is None:
        return field
    if field.kind == "text":
        spelling = source.spelling if field.spelling is None and source.kind == "text" else field.spelling
        if source.kind in TIMES and not source.parsed:
            return replace(source, masked=field.masked)
        return replace(field, name=source.name, spelling=spelling, untyped=source.untyped or field.untyped)
    return replace(field, name=source.name, zoned=field.zoned or (source.zoned and field.kind == "timestamp"))


def _parent(node: Sql) -> Sql | None:
    while isinstance(node.parent, exp.Paren | exp.Distinct) and node.parent.parent:
        node = node.parent
    return node.parent


def _needed(node: exp.Column, field_of: Callable[[Sql], Field | None]) -> Kind | None:
    """The kind that its place in the SQL asks of a column, if that is not the column's own."""
    found, parent = field_of(node), _parent(node)
    if found is None or parent is None:
        return None
    if found.kind != "text":
        as_typed = isinstance(parent, (*_ON_TEXT, *_ON_TEXT_TOO)) and parent.this.unnest() is node
        return "text" if as_typed and found.parsed else None
    if isinstance(parent, (*_ON_NUMBERS, *_ON_NUMBERS_TOO)):
        return "float"
    if isinstance(parent, _ON_TIMES):
        return "timestamp"
    if isinstance(parent, exp.Cast) and not isinstance(parent, exp.TryCast):
        return _cast_kind(parent)
    if not isinstance(parent, (*_COMPARISONS, exp.Add, exp.Sub)):
        return None
    others = {_gives(other, field_of) for other in parent.iter_expressions() if other.unnest() is not node}
    leaning = family(found.leans) if found.leans != "text" else None
    if isinstance(parent, exp.Add | exp.Sub):
        return leaning or ("timestamp" if "timestamp" in others else "float")
    wanted: tuple[Kind, ...] = ("float", "timestamp", "boolean")
    if kind := next((kind for kind in wanted if kind in others), None):
        return kind
    if not isinstance(parent, _ORDERINGS):
        return None
    leanings = [family(f.leans) for each in parent.iter_expressions() if (f := field_of(each.unnest()))]
    return next((kind for kind in leanings if kind != "text"), None)


def _cast_kind(node: exp.Cast) -> Kind | None:
    numeric, temporal = (
        node.to.is_type(*exp.DataType.NUMERIC_TYPES),
        node.to.is_type("date", "timestamp", "timestampntz"),
    )
    return "timestamp" if temporal else "float" if numeric and node.to.is_type("double", "float") else None


def _gives(node: Sql, field_of: Callable[[Sql], Field | None]) -> Kind | None:
    """The family of an expression's value, as far as it is plain to see."""
    node = node.unnest()
    if found := field_of(node):
        return family(found.kind)
    if isinstance(node, exp.Interval | exp.CurrentDate | exp.CurrentTimestamp | exp.TimestampTrunc | exp.DateTrunc):
        return "timestamp"
    if isinstance(node, exp.Anonymous) and node.name.lower() == AS_OF:
        return "timestamp"
    if isinstance(node, exp.Cast):
        return "float" if node.to.is_type(*exp.DataType.NUMERIC_TYPES) else _cast_kind(node)
    if isinstance(node, exp.Add | exp.Sub):
        return "timestamp" if "timestamp" in [_gives(side, field_of) for side in node.iter_expressions()] else "float"
    if node.is_number or isinstance(node, (*_ON_NUMBERS, *_ON_NUMBERS_TOO, exp.Length, exp.Count)):
        return "float"
    return "boolean" if isinstance(node, exp.Boolean) else None
