import gc

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from limno.lake.delta import open_delta
from limno.lake.source import Location


def test_footers_are_freed_without_a_collection(tmp_path):
    """Workers collect rarely, and the collector cannot see how much memory a footer holds."""

    def footers():
        return sum(type(each) is pq.FileMetaData for each in gc.get_objects())

    write_deltalake(tmp_path, pa.table({"n": [1]}))
    gc.disable()
    try:
        before = footers()
        for _ in range(10):
            assert open_delta(Location(str(tmp_path))).fragments[0].read(["n"]).num_rows == 1
        assert footers() <= before + 1
    finally:
        gc.enable()
