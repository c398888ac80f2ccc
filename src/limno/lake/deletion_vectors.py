"""The rows of a data file that a Delta table has deleted without rewriting it."""

import base64
import uuid
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from limno.errors import InvalidInput
from limno.lake import storage
from limno.lake.source import Location

# Z85 is base 85 with another alphabet than the standard library's.
_Z85_TO_BASE85 = str.maketrans(".-:+=^!/*?&<>()[]{}@%$#", "!#$%&()*+-;<=>?@^_`{|}~") | {
    code: ord(chr(code).swapcase()) for code in range(128) if chr(code).isalpha()
}
_MAGIC = (1681511377).to_bytes(4, "little")


def file_identity(path: str, deletion_vector: Mapping[str, Any] | None) -> str:
    """Return what tells one logical file from another: deleting rows re-adds the same path with a new vector."""
    if not deletion_vector:
        return unquote(path)
    vector = f"{deletion_vector['storageType']}{deletion_vector['pathOrInlineDv']}"
    return f"{unquote(path)}#{vector}@{deletion_vector.get('offset') or 0}"


@dataclass(frozen=True)
class DeletionVector:
    table: Location
    descriptor: Mapping[str, Any]  # as the log has it

    def deleted_rows(self) -> NDArray[np.int64]:
        """Return the positions of the deleted rows in the file, in order."""
        from pyroaring import BitMap64

        kind, code, size = (self.descriptor[key] for key in ("storageType", "pathOrInlineDv", "sizeInBytes"))
        if kind == "i":
            file, content, is_intact = self.table, _decode_z85(code)[:size], True
        else:
            file = storage.logged_file(self.table, code) if kind == "p" else self._file_named(code)
            with storage.reading(file), storage.open_file(file) as stream:
                stream.seek((self.descriptor.get("offset") or 1) + 4)  # past the vector's length
                content, checksum = stream.read(size), stream.read(4)
            is_intact = zlib.crc32(content).to_bytes(4, "big") == checksum
        if is_intact and content.startswith(_MAGIC):
            rows = np.array(BitMap64.deserialize(content[4:]).to_array(), np.int64)
            if len(rows) == self.descriptor["cardinality"]:
                return rows
        raise InvalidInput(f"A deletion vector in {file.uri} is damaged, so the deleted rows are not known.")

    def _file_named(self, code: str) -> Location:
        folder, name = code[:-20], f"deletion_vector_{uuid.UUID(bytes=_decode_z85(code[-20:]))}.bin"
        return storage.child(self.table, f"{folder}/{name}" if folder else name)


def _decode_z85(text: str) -> bytes:
    return base64.b85decode(text.translate(_Z85_TO_BASE85))
