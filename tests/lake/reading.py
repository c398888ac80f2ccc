import pickle

import pyarrow as pa


def read_all(source):
    """Return all of a source's rows, having checked every promise that its fragments make."""
    names, tables = source.schema.names, []
    for fragment in source.fragments:
        table = fragment.read(names)
        table.validate(full=True)
        assert table.schema == source.schema
        assert table.num_rows == fragment.rows == fragment.read([]).num_rows
        assert fragment.size > 0 or not any(table.to_pylist()[0].values())
        copy = pickle.loads(pickle.dumps(fragment))
        encoded = copy.read(names[::-1], dictionaries=True).select(names).cast(source.schema)
        assert encoded.equals(table) or repr(encoded.to_pylist()) == repr(table.to_pylist())
        for name in names:
            assert copy.bounds(name) == fragment.bounds(name)
            assert_within(table[name], fragment.bounds(name))
        tables.append(table)
    return pa.concat_tables(tables) if tables else source.schema.empty_table()


def assert_within(column, bounds):
    if bounds is not None:
        assert all(bounds.low <= value <= bounds.high for value in column.unique().drop_null().to_pylist())
        assert bounds.nulls in (None, column.null_count)


def unordered(table):
    return sorted(map(repr, table.to_pylist()))
