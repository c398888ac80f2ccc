"""Delta tables whose commits lie in the past. No Delta writer can backdate one, so this writes the log itself."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa

from limno.lake.storage import locate
from limno.lake.types import spark_json
from limno.lake.writing import write_file


class History:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._version = 0
        self._files: dict[object, str] = {}
        (folder / "_delta_log").mkdir(parents=True)

    def write(self, at: datetime, rows: pa.Table, part: object = None, operation: str = "WRITE", **info: Any) -> None:
        """Commit rows as one file. It replaces the file that was written before for the same `part`, if any."""
        file, time = write_file(locate(self._folder), rows), int(at.timestamp() * 1000)
        added = {"path": file.path, "size": file.size, "stats": file.statistics, "partitionValues": {}}
        actions: list[dict[str, Any]] = [{"commitInfo": {"timestamp": time, "operation": operation} | info}]
        if self._version == 0:
            metadata = {"id": str(uuid4()), "format": {"provider": "parquet", "options": {}}, "createdTime": time}
            metadata |= {"partitionColumns": [], "configuration": {}}
            actions.append({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}})
            actions.append({"metaData": metadata | {"schemaString": json.dumps(spark_json(pa.struct(rows.schema)))}})
        if part in self._files:
            actions.append({"remove": {"path": self._files[part], "deletionTimestamp": time, "dataChange": True}})
        actions.append({"add": added | {"modificationTime": time, "dataChange": True}})
        (self._folder / "_delta_log" / f"{self._version:020d}.json").write_text("\n".join(map(json.dumps, actions)))
        self._version += 1
        if part is not None:
            self._files[part] = file.path
