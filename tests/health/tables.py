"""Real Delta tables whose commits are dated as a test wants."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, write_deltalake


class Feed:
    def __init__(self, folder):
        self.folder = Path(folder)

    @property
    def delta(self):
        return DeltaTable(self.folder)

    def write(self, at, rows, mode="append", info=None, **options):
        """`rows` is a count, or a dict of columns."""
        table = pa.table({"id": range(rows)} if isinstance(rows, int) else rows)
        write_deltalake(self.folder, table, mode=mode, commit_properties=CommitProperties(info), **options)
        return self.date(at)

    def date(self, at):
        """Set the time of the latest commit."""
        file = max((self.folder / "_delta_log").glob("*.json"))
        actions = [json.loads(line) for line in file.read_text().splitlines()]
        for action in actions:
            if "commitInfo" in action:
                action["commitInfo"]["timestamp"] = int(at.timestamp() * 1000)
        file.write_text("\n".join(map(json.dumps, actions)))
        return self

    def repeat(self, times):
        """Commit a copy of the latest commit's file at each time, far quicker than a writer would."""
        file = max((self.folder / "_delta_log").glob("*.json"))
        [add] = [action["add"] for action in map(json.loads, file.read_text().splitlines()) if "add" in action]
        for version, at in enumerate(times, int(file.stem) + 1):
            (self.folder / f"copy-{version}.parquet").hardlink_to(self.folder / add["path"])
            info = {"timestamp": int(at.timestamp() * 1000), "operation": "WRITE"}
            actions = [{"commitInfo": info}, {"add": add | {"path": f"copy-{version}.parquet"}}]
            file.with_stem(f"{version:020d}").write_text("\n".join(map(json.dumps, actions)))
        return self

    def steady(self, times, rows=100, **options):
        return self.write(times[0], rows, **options).repeat(times[1:])

    def clean_log(self):
        self.delta.create_checkpoint()
        for file in sorted((self.folder / "_delta_log").glob("*.json"))[:-1]:
            file.unlink()


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
