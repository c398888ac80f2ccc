import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from limno.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the developer's own workspace or server."""
    for name in [name for name in os.environ if name.startswith("LIMNO_")]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home") / "limno"
    monkeypatch.setenv("LIMNO_HOME", str(home))
    return home


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `limno` with these arguments in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
