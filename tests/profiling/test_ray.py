import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.needs import need, offline


@pytest.fixture
def python():
    need(find_spec("ray"), "ray is not installed")
    return lambda *arguments: subprocess.run(
        [*offline(), sys.executable, *arguments], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )


def test_a_cluster_gives_the_tables_of_a_local_run_even_when_a_worker_dies(python, tmp_path):
    done = python("-m", "tests.profiling.on_ray", tmp_path)
    assert done.returncode == 0, done.stderr[-4000:]


@pytest.mark.parametrize(
    ("executor", "words"), [("ray", "Set RAY_ADDRESS"), ("ray://127.0.0.1:9", "Check that its head is up")]
)
def test_no_cluster_is_said_at_once(python, tmp_path, monkeypatch, executor, words):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    done = python("-c", "from limno.cli import run; run()", "profile", tmp_path / "a.csv", "--executor", executor)
    assert (words in done.stderr, "Traceback" in done.stderr) == (True, False)
