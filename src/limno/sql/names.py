"""Names as Spark SQL writes them."""

TableName = tuple[str, str, str]  # catalog, schema and table, in lower case


def quote_name(name: str) -> str:
    """Return one part of a name in backticks, so that it stays a name whatever it holds."""
    return "`" + name.replace("`", "``") + "`"
