"""The manual's examples, run in order for each page, in a folder that holds the files and tables that they name."""

import re
import shlex
import shutil
import tomllib
from contextlib import ExitStack
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import yaml
from deltalake import write_deltalake
from typer.main import get_command

from limno.cli import build_app
from limno.spec.destinations import NotifySettings, SmtpSettings
from limno.spec.settings import Settings
from tests.notify.receivers import receiver  # noqa: F401
from tests.server import Server
from tests.workspace.fixtures import ORDERS, TODAY, lake, run_refreshes, workspace  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
# These need a cloud, a cluster, a mail or model server, or their own data. Other tests run the like.
ONLY_PARSED = re.compile(
    r"limno (demo|catalog attach|destination test|unpack)|prod\.sales|ranker_payload|aws_|flights|--executor ray"
    r"|serving_endpoints|scrape_configs"
)
TABLE = f"limno table add {ORDERS} /data/orders"
MONITOR = f"{TABLE}\nlimno monitor create {ORDERS} --time ts --slice region --no-wait"
HOOK = "limno destination create {} --type webhook --url env:SLACK_URL"
BENCHMARK_OPTIONS = {"--peers"}
TAKEN_FOR_GRANTED = {
    "alerts.md": f"{TABLE}\nlimno table add main.ml.log /data/orders\n"
    "limno monitor create main.ml.log --time ts --baseline main.ml.log --no-wait",
    "as-code.md": f"{TABLE}\nlimno table add main.sales.customers /data/orders",
    "dashboards.md": f"{MONITOR}\nlimno group create analysts",
    "incidents.md": f"{TABLE}\n{HOOK.format('pager')}",
    "metrics.md": MONITOR,
    "monitors.md": "\n".join(f"limno table add main.sales.{name} /data/orders" for name in ("payments", "refunds")),
    "serving.md": "limno schema add main.ml /data/ml",
    "sql.md": MONITOR,
}


def commands_in(script):
    """Return the arguments of each `limno` command, without its redirection."""
    lines = re.sub(r'"[^"]*"', lambda quoted: quoted[0].replace("\n", " "), script.replace("\\\n", " "))
    found = re.findall(r"^(?:\$ |\w+=\S+ |\*/5[ *]+)?limno (.*)", lines, re.M)
    return [shlex.split(re.sub(r" (> [\w.]+|&|\[--\S+\])(?=\s*(#|$))", "", line), comments=True) for line in found]


@cache
def root_command():
    return get_command(build_app())


def command_named(words):
    """Return the deepest command that these words name, and the words after its name."""
    command = root_command()
    while words and hasattr(command, "commands") and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options_of(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_exists(page):
    for _, block in BLOCK.findall(PAGES[page]):
        for arguments in commands_in(block):
            command, rest = command_named(arguments)
            command.make_context("limno", rest)
    for span in re.findall(r"`((?:limno |--\w)[^`]*)`", BLOCK.sub("", PAGES[page])):
        command, _ = command_named(span.split()[1:] if span.startswith("limno") else [])
        assert set(re.findall(r"--[a-z][a-z-]*", span)) <= {"--help", *options_of(command), *BENCHMARK_OPTIONS}, span


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, random, count = tmp_path_factory.mktemp("manual"), np.random.default_rng(0), 60
    times = [TODAY - timedelta(hours=hours) for hours in range(1, count + 1)]
    table = pa.table(
        dict.fromkeys(("ts", "created_at", "order_date"), times)
        | dict.fromkeys(("region", "country", "version"), random.choice(["eu", "us"], count))
        | dict.fromkeys(("request_id", "customer_id"), np.arange(count))
        | {name: random.integers(2, size=count) for name in ("predicted", "churned")}
        | {name: random.random(count) for name in ("score", "discount")}
        | {"amount": random.uniform(1, 200, count), "age": random.integers(18, 60, count)}
    )
    for name in ("orders", "last_quarter", "log", "outcomes", "test_set"):
        pq.write_table(table, folder / f"{name}.parquet")
    pyarrow.csv.write_csv(table, folder / "orders.csv")
    write_deltalake(folder / "data/orders", table)
    models = ("log", "outcomes", "test_set", "churn_training", "churn_outcomes")
    for name in ("sales/orders", "sales/scratch", "raw/events", *(f"ml/{name}" for name in models)):
        shutil.copytree(folder / "data/orders", folder / "data" / name)
    monitor = {"table_name": "${var.catalog}.sales.orders", "output_schema_name": "main.sales", "snapshot": {}}
    bundle = {"variables": {"catalog": {}}, "targets": {"prod": {}}, "resources": {"quality_monitors": {"a": monitor}}}
    (folder / "databricks.yml").write_text(yaml.safe_dump({"bundle": {"name": "shop"}} | bundle))
    return folder


@pytest.fixture
def follow(files, tmp_path, monkeypatch, cli, workspace, lake, receiver):  # noqa: F811
    """Return a function that does what a page's block says, with its places and addresses moved to this machine."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))
    monkeypatch.setattr("limno.wire.connect.start_worker", lambda *_: run_refreshes(workspace))
    monkeypatch.setenv("SLACK_URL", f"{receiver.url}/slack")
    monkeypatch.setenv("JOBS_AUTHORIZATION", "Bearer 1")
    names = {}

    def limno(*arguments):
        outcome = cli(*arguments)
        assert outcome.code == 0, f"limno {shlex.join(arguments)}\n{outcome.err}"
        return outcome.out

    def shell(page, script):
        for arguments in commands_in(script):
            if arguments == ["serve"] and page == "databricks.md":
                server = stack.enter_context(Server(workspace.home))
                monkeypatch.setenv("DATABRICKS_HOST", server.url)
                monkeypatch.setenv("DATABRICKS_TOKEN", limno("token", "create").strip())
            elif arguments == ["export"]:
                Path("limno.yaml").write_text(limno("export"))
            elif arguments[:2] == ["incident", "show"]:
                assert "does not exist" in cli(*arguments).err
            elif arguments != ["serve"] and not ONLY_PARSED.search(f"limno {shlex.join(arguments)}"):
                limno(*arguments)

    def run(page, language, text):
        text = re.sub(r"(?<=\s)(/data|/lake|s3://lake)/", f"{Path.cwd()}/data/", text)
        text = re.sub(r"https://(jobs|hooks)\.example\.com|http://127\.0\.0\.1:5001", receiver.url, text)
        if language in ("sh", "console", ""):
            shell(page, text)
        elif language == "python":
            code = compile(text, page, "exec")
            if not ONLY_PARSED.search(text):
                exec(code, names)
        elif language == "sql":
            assert lake.sql(text, {"column": "amount"}).num_rows or page == "health.md"
        elif language == "yaml" and ONLY_PARSED.search(text):
            assert yaml.safe_load(text)
        elif language == "yaml":
            Path("example.yaml").write_text(text)
            is_metrics = page == "custom-metrics.md"
            limno(*(("profile", "orders.csv", "--metrics") if is_metrics else ("apply",)), "example.yaml")
        elif language == "toml":
            settings = tomllib.loads(text)
            SmtpSettings.parse(settings.pop("smtp", {}))
            NotifySettings.parse(settings.pop("notify", {}))
            Settings.parse(settings)

    with ExitStack() as stack:
        yield run


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if BLOCK.search(text)])
def test_the_examples_run(page, follow):
    for language, text in [("sh", TAKEN_FOR_GRANTED.get(page, "")), *BLOCK.findall(PAGES[page])]:
        follow(page, language, text)
