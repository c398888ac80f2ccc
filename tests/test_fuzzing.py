"""Whatever text our own parsers are given, they return a result or raise a LimnoError."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limno.errors import LimnoError
from limno.lake.time_patterns import expression_for
from limno.lake.times import parse_times
from limno.lake.types import arrow_type, spark_name
from limno.notify import mustache, templates
from limno.spec.cron import Cron
from limno.spec.documents import read_yaml
from limno.spec.durations import parse_duration
from limno.spec.granularity import Granularity
from limno.spec.monitor import MonitorSpec
from limno.spec.names import TABLE, full_name, name_for_folder
from limno.spec.resources import LEAST_MEMORY, parse_memory
from limno.spec.zones import zone_named
from limno.sql.templates import render
from limno.wire.masks import masked

ODD = ["", " ", "\n", "\0", "\ud800", "İ", "ß", "²", "٣", "😀", "0", "1", "-", "9" * 30]
JSON = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, "", "x", "1 day", "0 0 1 * * ?", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["cron", "name", "paused"]), inner),
    max_leaves=4,
)
many = settings(max_examples=150)


def texts(pieces, most=10):
    """Text that is made of a grammar's own pieces, given between bars, gets further into its parser than noise."""
    own = st.sampled_from(pieces.split("|"))
    return st.lists(st.one_of(own, own.map(str), st.sampled_from(ODD)), max_size=most).map("".join)


def cron_field(*valid):
    return st.sampled_from(valid) | st.sampled_from(valid).map(str) | texts("*|?|/|,|L|W|#|5|31|FEB|SUN|2199", 3)


@many
@given(
    st.tuples(*[cron_field("0", "*/7", "22-2")] * 3, cron_field("?", "L-30W", "31W"), cron_field("2", "NOV-MAR")),
    cron_field("?", "1#5", "FRIL"),
    st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "-18:00"]),
    st.datetimes(datetime(1970, 1, 1), datetime(2201, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
)
def test_a_schedule_fires_later_or_never(fields, weekday, zone, after):
    with suppress(LimnoError):
        fire = Cron(" ".join([*fields, weekday]), zone).next_fire(after)
        assert fire is None or fire > after


@many
@given(texts("5|30|520|999999|.|m|s|day|week|month|(s)|GB|mib", 4))
def test_amounts(text):
    with suppress(LimnoError):
        granularity = Granularity.parse(text)
        assert Granularity.parse(str(granularity)) == granularity
    with suppress(LimnoError):
        assert parse_duration(text).total_seconds() >= 0
    with suppress(LimnoError):
        assert parse_memory(text) >= LEAST_MEMORY


@many
@given(texts("Main|.|.|`|a b|/|*|Σ"))
def test_a_name_has_one_spelling(text):
    with suppress(LimnoError):
        name = full_name(text)
        assert full_name(name) == name
    if text:
        assert full_name(f"a.b.{name_for_folder(text)}", TABLE)


@settings(max_examples=20)
@given(texts("Europe|/|Paris|..|GMT|+|18|:|zone.tab|__init__.py", 4))
def test_zones(name):
    with suppress(LimnoError):
        assert datetime(2025, 1, 1, tzinfo=zone_named(name)).utcoffset() is not None


@many
@given(
    st.sampled_from(["yyyy", "%Y"]),
    texts("-MM|MMM|-dd|DDD|HH|hh a|mm|ss|SSS|XXX|z|[|]|'|T|%m|%d|%j|%z|%f|%|\\|(", 6),
    texts("2024|0000|-02|-30|366|Feb|24|:|60|PM|Z|+99|Europe", 6),
)
def test_time_patterns(year, pattern, value):
    values = pa.array([value.encode(errors="replace").decode(), "2024", "2024-02-29"])
    for given_pattern in year + pattern, None:
        with suppress(LimnoError):
            assert len(parse_times(values, given_pattern)) == 3


@many
@given(texts('array<|map<|struct<|>|,|a:|`|int|decimal|(9,2)|(99)|{"type":|"struct","fields":[|"int"|[|]|}|null'))
def test_types(text):
    with suppress(LimnoError):
        dtype = arrow_type(text)
        assert arrow_type(spark_name(dtype)) == dtype


@many
@given(
    texts("avg(|)|`|'|{{input_column}}|{{|}}|{% if |{% for x in [1,2] %}|{% endfor %}|{% endif %}|%}|{#|x|loop.first|<")
)
def test_metric_templates(text):
    with suppress(LimnoError):
        assert render(text, {"input_column": "a`b"}) is not None


@many
@given(
    texts(
        "{{|}}|{{#QUERY_RESULT_ROWS}}|{{/QUERY_RESULT_ROWS}}|{{.}}|{{a.b}}|{{ALERT_NAME}}"
        "|@ALERT_NAME|<a href=|>|</a>|<![|&#|[|]("
    ),
    st.sampled_from([None, "MARKDOWN"]),
)
def test_a_message_template_that_was_accepted_can_be_sent(text, form):
    values = dict.fromkeys(templates.VARIABLES, "<script>") | {"QUERY_RESULT_ROWS": [{"a": "<script>"}, {"a": None}]}
    with suppress(LimnoError):
        templates.check(text, form, "body")
        html = templates.to_html(text, form, values)
        assert "<script>" not in html
        assert isinstance(templates.to_text(html), str)


@many
@given(
    texts("schedule|time|slices|.cron|.|,|*", 5),
    st.dictionaries(st.sampled_from(list(MonitorSpec.model_fields)), JSON, max_size=2),
)
def test_update_masks_and_settings(mask, body):
    old = {"time": "ts", "schedule": {"cron": "0 0 1 * * ?"}}
    with suppress(LimnoError):
        MonitorSpec.parse(masked(old, body, mask, MonitorSpec))
    with suppress(LimnoError):
        MonitorSpec.parse(old).changed(body)
    assert old == {"time": "ts", "schedule": {"cron": "0 0 1 * * ?"}}


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing") / "limno.yaml"


@many
@given(texts("a: |- |? |[|]|{|}|&x |*x|<<: |!!int |!!bool |!!timestamp |!!set |2024-02-30|0x|=|'|\"\\U|---", 6))
def test_documents(document, text):
    document.write_bytes(text.encode(errors="surrogatepass"))
    with suppress(LimnoError):
        read_yaml(document)


@pytest.mark.parametrize(
    ("parse", "text", "complaint"),
    [
        (Cron, "0," * 500 + "0 0 0 * * ?", "1000 characters"),
        (Granularity.parse, "521 weeks", "up to 520"),
        (parse_duration, "5219 weeks", "100 years"),
        (full_name, "a" * 256, "255 characters"),
        (zone_named, "a/" * 2000 + "b", "not a time zone"),
        (expression_for, "yyyy" + "[" * 2000 + "]" * 2000, "200 characters"),
        (expression_for, "yyyy\ud800", "valid text"),
        (arrow_type, "array<" * 70 + "int" + ">" * 70, "not a type"),
        (templates.to_text, "&#" + "9" * 5000, "no character"),
        (mustache.outer_names, "{{" + "a." * 128 + "}}", "255 characters"),
        (partial(render, variables={}), "{% for a in [1, 2] %}" * 14 + "{% endfor %}" * 14, "10,000"),
        (partial(render, variables={}), "{% for a in [1] %}{{ [a, a] }}{% endfor %}", "loop's variable"),
    ],
    ids=lambda value: ascii(value)[:20] if isinstance(value, str) else "",
)
def test_past_a_limit_is_refused(parse, text, complaint):
    with pytest.raises(LimnoError, match=complaint):
        parse(text)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("a <![b", "a <![b"),
        ("<![if !mso]>a < b<![endif]><!-- <p> -->", "a < b"),
        ("<A title='>' HREF=\"/?a&amp;b\">see</A><br/>1 &lt; 2", "see (/?a&b)\n1 < 2"),
        ("<a " * 50_000, " ".join(["<a"] * 50_000)),
    ],
    ids=range(4),
)
def test_odd_markup_has_a_text(html, text):
    assert templates.to_text(html) == text


def test_odd_yaml_values(document):
    document.write_text("a: 1:30.5")
    assert read_yaml(document) == {"a": "1:30.5"}
    for value in "!!bool maybe", "!!int ''", "!!timestamp x":
        document.write_text(f"a: 1\nb: {value}")
        with pytest.raises(LimnoError, match="line 2 does not fit its tag"):
            read_yaml(document)
    document.write_text(r'a: "\U99999999"')
    with pytest.raises(LimnoError, match="not valid YAML"):
        read_yaml(document)
