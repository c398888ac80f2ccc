"""The scripts and styles that charts need, with plotly.js taken from its wheel without importing its package."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_STATIC = Path(__file__).parent / "static"


@cache
def asset(name: str) -> bytes:
    """`charts.js` loads `plotly.js` from beside itself, unless the page has it already."""
    if name == "plotly.js":
        package = find_spec("plotly")
        assert package
        assert package.origin
        return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()
    content = (_STATIC / name).read_bytes()
    if name == "charts.js":
        unused = re.findall(rb'getElementById\("([0-9a-f]{64})"\)', asset("plotly.js"))
        content = content.replace(b"[/* ids */]", json.dumps([found.decode() for found in unused]).encode())
    return content
