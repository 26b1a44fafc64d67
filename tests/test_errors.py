import pandas as pd

import dqreport as dq
from dqreport.errors import nearest, suggest


def test_only_suggest_lists_names_when_none_is_near():
    known = ["Amount", "region"]
    assert nearest("amont", known) == suggest("amont", known) == " Did you mean 'Amount'?"
    assert nearest("zzz", known) == suggest("zzz", []) == ""
    assert suggest("zzz", known) == " Choose from: Amount, region."


def test_a_header_that_reads_like_a_suggestion_is_not_listed_in_a_result():
    survey = dq.table(pd.DataFrame({"Did you vote?": ["yes"], "ann@example.org": ["x"]}))
    [result] = survey.check(dq.not_null("zzz"))
    assert result.status == "error"
    assert "There is no column 'zzz'." in result.summary
    assert "ann@example.org" not in result.summary
