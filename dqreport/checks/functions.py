"""Checks that run Python on the rows, which are downloaded for it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from dqreport.checks.check import Check, Plan, Scope
from dqreport.checks.counting import Test, counting_plan
from dqreport.checks.options import Options, RowOptions, names, read_options
from dqreport.errors import DqError, UsageError
from dqreport.sources.engines.duck import local
from dqreport.sources.frames import ROW, download, localized, stored, to_pandas
from dqreport.sources.sql import column, everything, is_null, negated, select

if TYPE_CHECKING:
    import pandas as pd


def custom(  # type: ignore[misc]
    name: str,
    function: Callable[["pd.DataFrame"], Any],
    columns: str | Sequence[str] = (),
    **options: Unpack[RowOptions],
) -> Check:
    """A function of the rows in scope, as a pandas frame of `columns` or of all.

    It returns a boolean for each row (true passes, a null is missing), the failing rows, or one boolean for all.
    """
    if not callable(function):
        raise UsageError("custom takes a name and then a function.")
    read = read_options("custom", {**options, "name": name}, RowOptions)
    return function_check("custom", name, function, read, columns=names(columns))


def function_check(
    kind: str,
    sentence: str,
    function: Callable[["pd.DataFrame"], Any],
    options: Options,
    *,
    whole_rows: bool = False,
    **about: Any,
) -> Check:
    """The function gets the check's own columns, or all if it names none or needs `whole_rows`."""

    def plan(scope: Scope) -> Plan:
        rows = scope.relation.where(scope.where)
        given = () if whole_rows else scope.check.columns
        needed = [rows.field(name) for name in dict.fromkeys((*given, *options.by))]
        rows = stored(localized(rows, needed if given else None))
        fields = [rows.field(name) for name in given] or None
        frame = to_pandas(download(rows, fields, masking=False))
        verdicts = local().register(_verdicts(function(frame.copy(deep=False)) if len(frame) else [], frame))
        query = (
            f"FROM ({local().dialect.render(select([everything()], rows.source))}) JOIN {verdicts.name} USING ({ROW})"
        )
        view = local().create("VIEW", query, rows, verdicts)
        judged = replace(scope.context, relation=replace(rows, source=view.table, holds=(view,)))
        whole = Scope(scope.check, judged, narrowed=True)
        return counting_plan(whole, Test(negated(column("dq_passes")), is_null(column("dq_passes"))))

    return Check(kind, sentence, plan, options, counts_rows=True, **about)


def _verdicts(returned: Any, frame: "pd.DataFrame") -> Any:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    if isinstance(returned, pd.DataFrame):
        own = returned.index.isin(frame.index).all() and returned.columns.isin(frame.columns).any()
        if len(returned) and not own:
            raise DqError("The function returned a frame that is not made of the rows it was given.")
        returned = ~frame.index.isin(returned.index)
    elif isinstance(returned, bool | np.bool_):
        returned = np.full(len(frame), returned)
    elif isinstance(returned, pd.Series) and returned.index.is_unique and returned.index.isin(frame.index).all():
        returned = returned.astype("boolean" if returned.dtype == bool else returned.dtype).reindex(frame.index)
    try:
        passes = pa.array(returned, from_pandas=True)
    except (TypeError, pa.ArrowException):
        passes = None
    if passes is None or len(passes) != len(frame) or passes.type not in (pa.bool_(), pa.null()):
        raise DqError("The function must return a boolean for each row, the failing rows, or one boolean.")
    return pa.table({ROW: np.arange(len(frame)), "dq_passes": passes.cast(pa.bool_())})
