import pytest

from limno.errors import InvalidInput, LimitExceeded
from limno.notify import mustache, templates

VALUES = dict.fromkeys(templates.VARIABLES, "") | {
    "ALERT_NAME": "<b>*a*</b> @ALERT_URL",
    "ALERT_URL": "https://limno.example/alerts/1",
    "QUERY_RESULT_VALUE": 0.123456789,
    "QUERY_RESULT_ROWS": [{"name": "<i>", "ks": {"p": 0}}, {"name": "b", "ks": None}],
    "QUERY_RESULT_TABLE": templates.table(["a", "b"], [{"a": "<i>", "b": 2}]),
}


@pytest.mark.parametrize(
    ("form", "template", "text"),
    [
        ("HTML", "{{ ALERT_NAME }} is {{{QUERY_RESULT_VALUE}}}{{! note }}", "<b>*a*</b> @ALERT_URL is 0.123457"),
        (None, "<ul>{{#QUERY_RESULT_ROWS}}<li>{{name}} {{ks.p}}</li>{{/QUERY_RESULT_ROWS}}</ul>", "- <i> 0\n- b"),
        (None, "{{#QUERY_RESULT_ROWS}}{{^ks}}{{name}}{{name.upper}}{{/ks}}{{/QUERY_RESULT_ROWS}}", "b"),
        (None, "one\n{{QUERY_RESULT_TABLE}}", "one\na | b\n<i> | 2"),
        ("MARKDOWN", "**@ALERT_NAME** me@ALERT_NAME {{x}}", "<b>*a*</b> @ALERT_URL me@ALERT_NAME {{x}}"),
        ("MARKDOWN", "[see](@ALERT_URL)", "see (https://limno.example/alerts/1)"),
    ],
)
def test_values_stay_text(form, template, text):
    templates.check(template, form, "body")
    html = templates.to_html(template, form, VALUES)
    assert "<b>" not in html
    assert "<i>" not in html
    assert templates.to_text(html) == text


@pytest.mark.parametrize(
    ("template", "complaint"),
    [
        ("{{ALERT_NAM}}", "Did you mean 'ALERT_NAME'"),
        ("{{#QUERY_RESULT_ROWS}}", "leaves a section open"),
        ("{{/QUERY_RESULT_ROWS}}", "no such section"),
        ("{{> footer}}", "no variable"),
        ("{{#a}}" * 11, "nest 10 deep"),
    ],
)
def test_a_faulty_template_is_refused(template, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        templates.check(template, None, "body")


def test_nested_loops_stop_at_the_limit():
    with pytest.raises(LimitExceeded):
        mustache.render("{{#r}}" * 5 + "{{/r}}" * 5, {"r": list(range(100))})
