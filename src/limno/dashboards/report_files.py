"""Telling a report, which may be written over, from any other file."""

from contextlib import suppress
from pathlib import Path

MARK = b"<!doctype html>\n<!-- Limno report, format 1 -->\n"  # how every report starts


def is_report(file: Path) -> bool:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(len(MARK)) == MARK
    return False
