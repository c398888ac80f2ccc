"""`python -m benchmarks [NAME ...] [--peers]`: run the benchmarks of those names, or all."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.harness import unit

FOLDER = Path(__file__).parent
NAMES = sorted(
    path.parent.name if path.stem == "__init__" else path.stem
    for path in [*FOLDER.glob("*.py"), *FOLDER.glob("*/__init__.py")]
    if "\ndef main(peers" in path.read_text()
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
parser.add_argument("--peers", action="store_true", help="also install and run the peers, which takes many minutes")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"there is no benchmark {unknown.pop()!r}; choose from {', '.join(NAMES)}")
print(f"R, the time to stream 10M rows through DeltaTable.scan(): {unit():.2f} s")
for name in arguments.names or NAMES:
    print(f"\n== {name}", flush=True)
    import_module(f"benchmarks.{name}").main(arguments.peers)
