"""Outside data and programs that some tests need: absent, they skip the test, or fail it in CI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def need(is_present, reason):
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative_path):
    need((SHARED / relative_path).exists(), f"../shared/{relative_path} is not there")
    return SHARED / relative_path


def program(name):
    need(shutil.which(name), f"{name} is not installed")
    return shutil.which(name)


def offline():
    """Return the start of a command that runs the rest in a network namespace with only loopback."""
    isolating = [program("unshare"), "--map-root-user", "--net"]
    need(subprocess.run([*isolating, "true"], capture_output=True).returncode == 0, "no network namespaces here")
    return [*isolating, "sh", "-c", '"$0" link set lo up && exec "$@"', program("ip")]
