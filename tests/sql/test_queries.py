import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import write_deltalake

from limno.errors import InvalidInput, LimitExceeded
from limno.lake.opening import open_source
from limno.sql.engine import connect, plain_errors
from limno.sql.queries import Filtered, Limits, Parameter, View, parse_query
from tests.needs import shared
from tests.sql.sample import TABLES, U, resolver, rows, run

DAYS = [datetime(2025, 6, day, tzinfo=UTC) for day in (27, 28, 29)]
ENDLESS = "SELECT max(a.id * b.id % 7) FROM range(10000000) a, range(10000000) b"


@dataclass
class Spy:
    fragment: object
    reads: list

    def bounds(self, column):
        return self.fragment.bounds(column)

    def read(self, columns):
        self.reads.append(list(columns))
        return self.fragment.read(columns)


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    folder = tmp_path_factory.mktemp("metrics")
    recall = pa.struct([("one_vs_all", pa.map_(pa.string(), pa.float64())), ("weighted", pa.float64())])
    for n, day in enumerate(DAYS):
        columns = {
            "window": [{"start": day, "end": day + timedelta(days=1)}] * 2,
            "model_id": ["1", "*"],
            "count": [n, 10 * n],
            "quantiles": [[0.5, 1.5]] * 2,
            "precision": pa.array([([("1", 0.25)], 0.5)] * 2, recall),
        }
        write_deltalake(folder, pa.table(columns), mode="append")
    return open_source(folder)


def test_the_idioms_of_metric_queries(metrics):
    text = """SELECT concat(window.start, " - ", d.window.end) AS `The window`, count, quantiles[1],
        precision.one_vs_all[1], precision.weighted FROM m d
        WHERE model_id = 1 AND window.start >= "2025-06-28" AND window.end <= current_timestamp()
        ORDER BY window DESC LIMIT 1;"""
    assert rows(text, tables={"m": metrics}) == [("2025-06-29 00:00:00 - 2025-06-30 00:00:00", 2, 1.5, 0.25, 0.5)]


def test_reads_only_the_columns_and_files_needed_even_through_a_view(metrics):
    reads = []
    source = replace(metrics, fragments=[Spy(fragment, reads) for fragment in metrics.fragments])
    tables = {"v": View("SELECT * FROM m", resolver(m=source))}
    text = "WITH w AS (SELECT * FROM v) SELECT sum(count) FROM w WHERE window.start >= current_date() - INTERVAL 1 DAY"
    assert rows(text, tables=tables, now=datetime(2025, 6, 30, 9, tzinfo=UTC)) == [(22,)]
    assert reads == [["window", "count"]]
    ranked = "SELECT n FROM (SELECT count, row_number() OVER (ORDER BY count) n FROM v) WHERE count = 20"
    assert rows(ranked, tables=tables) == [(6,)]


def test_published_health_queries_run_as_written():
    (path,) = shared("seeds").glob("004*")
    late = {"status": "Unhealthy", "error_code": "X", "last_value": DAYS[0], "predicted_value": DAYS[1]}
    count = {"status": "Unhealthy", "last_value": 412, "min_predicted_value": 9400, "max_predicted_value": 10800}
    row = {
        "catalog_name": "<your_catalog>",
        "schema_name": "<your_schema>",
        "table_name": "orders",
        "event_time": DAYS[1],
        "freshness": {"commit_freshness": late},
        "completeness": {"daily_row_count": count, "total_row_count": count},
        "downstream_impact": 0,
        "root_cause_analysis": 0,
    }
    options = {"tables": {"table_results": pa.Table.from_pylist([row])}, "now": DAYS[1]}
    queries = re.findall(r"^SELECT\n.*?;", path.read_text(), re.MULTILINE | re.DOTALL)
    everything, gap, staleness = (rows(text, **options) for text in queries)
    assert len(everything) == 1
    assert gap == [("orders", 412, 9400, 10800, "Unhealthy")]
    assert staleness == [("orders", DAYS[0], 1440, "Unhealthy")]


def test_lists_tables_and_parameters():
    query = parse_query("WITH a AS (SELECT * FROM a) SELECT :x FROM a, S.b, `c 1`.s.`d` WHERE :y", "cat", "sch")
    assert set(query.tables) == {("cat", "sch", "a"), ("cat", "s", "b"), ("c 1", "s", "d")}
    assert set(query.parameters) == {"x", "y"}


def test_parameters_stay_values():
    given = {"a": "'; DROP --", "b": Parameter("2024-01-02", "DATE"), "n": Parameter("1", "INT"), "l": [2, 3]}
    text = "SELECT :a, :b, v FROM u WHERE array_contains(:l, v) ORDER BY v LIMIT :n"
    assert rows(text, given) == [("'; DROP --", date(2024, 1, 2), 2)]
    with pytest.raises(InvalidInput, match="Parameter :n: 'x' is not a valid int"):
        run("SELECT :n", {"n": Parameter("x", "INT")})


@pytest.mark.parametrize(
    "hiding",
    [
        "WHERE length(concat(g, v)) = 2 AND v % 2 = 1",
        "JOIN (SELECT id * 2 + 1 k FROM range(2)) ON k + v = 2 * k AND k - v < 1",
        "EXCEPT SELECT * FROM u WHERE v NOT IN (1, 3)",  # DuckDB would move the outer filter into both sides
    ],
)
def test_an_error_cannot_tell_of_rows_that_a_view_or_filter_hides(hiding):
    hidden = {
        "view": View(f"SELECT * FROM u {hiding}", resolver(u=U)),
        "filtered": Filtered(open_source(U), ["v"], lambda table: pc.is_in(table["v"], pa.array([1, 3], pa.int32()))),
    }
    for name in hidden:
        assert rows(f"SELECT count(*) FROM {name} WHERE concat(v, 'x') RLIKE if(v = 4, '(', 'x')", tables=hidden) == [
            (2,)
        ]


def test_a_cycle_of_views_is_refused():
    def resolve(name):
        return View("SELECT * FROM b" if name[2] == "a" else "SELECT * FROM a", resolve)

    with pytest.raises(InvalidInput, match="defined by itself"):
        parse_query("SELECT * FROM a").output_schema(resolve)


def test_views_nest_20_deep_and_no_deeper():
    def resolve(name):
        depth = int(name[2][1:])
        return View(f"SELECT n + 1 AS n FROM v{depth - 1}" if depth > 1 else "SELECT 1 AS n", resolve)

    assert parse_query("SELECT n FROM v20").run(resolve)["n"].to_pylist() == [20]
    with pytest.raises(LimitExceeded, match="at most 20 deep"):
        parse_query("SELECT n FROM v21").run(resolve)


def test_a_parameter_that_nests_too_deeply_is_refused():
    value = []
    for _ in range(2000):
        value = [value]
    with pytest.raises(LimitExceeded, match="nested too deeply"):
        parse_query("SELECT :a").run(None, {"a": value})


def test_a_query_takes_200_000_characters_and_no_more():
    longest = "SELECT 1".ljust(200_000)
    assert rows(longest) == [(1,)]
    with pytest.raises(LimitExceeded, match="at most 200,000 characters"):
        run(longest + " ")


def test_a_result_becomes_a_source(tmp_path):
    query = parse_query("SELECT id, ts, st, mp FROM t")
    source = query.to_source("v", resolver(**TABLES), tmp_path)
    assert source.schema == query.output_schema(resolver(**TABLES))
    assert source.fragments[0].read(source.schema.names).to_pylist() == run(query.text).to_pylist()


def test_limits_of_rows_time_and_memory():
    assert rows("SELECT v FROM u ORDER BY v DESC", limits=Limits(rows=2)) == [(5,), (4,)]
    with pytest.raises(LimitExceeded, match="seconds"):
        run(ENDLESS, limits=Limits(seconds=0.1))
    for hungry in ("SELECT id FROM range(1e9)", "SELECT count(DISTINCT id) FROM range(1e9)"):
        with pytest.raises(LimitExceeded, match="memory"):
            run(hungry, limits=Limits(memory=30_000_000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT wrds FROM t", "Did you mean 'words'"),
        ("SELECT lowr(g) FROM u", "Did you mean 'lower'"),
        ("SELECT g, sum(v) FROM u", "neither aggregated"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("DROP TABLE u", "read-only"),
        ("SET threads = 9", "read-only"),
        ("SELECT * FROM read_csv('rows.csv')", "not supported"),
        ("SELECT current_setting('threads')", "not supported"),
        ("SELECT hash(g) FROM u", "not supported"),
        ("SELECT g RLIKE 'a(?=b)' FROM u", "look-around"),
        ("SELECT * FROM u VERSION AS OF 1", "not supported"),
        ("SELECT (1 +", "syntax error"),
        ("SELECT repeat('x', 2000000000)", "at most"),
        ("SELECT " + "(" * 31 + "1" + ")" * 31, "at most 30 deep"),
    ],
)
def test_bad_queries_get_a_clear_message(text, message):
    with pytest.raises(InvalidInput, match=message):
        run(text)


def test_the_engine_itself_is_locked_down(tmp_path):
    (tmp_path / "rows.csv").write_text("a\n1\n")
    for sql in (f"FROM '{tmp_path}/rows.csv'", f"COPY (SELECT 1) TO '{tmp_path}/new.csv'", "SET threads = 9", "FROM U"):
        with pytest.raises(InvalidInput), plain_errors():
            connect().execute(sql)
