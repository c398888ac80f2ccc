"""What a query says about the order of its rows."""

from sqlglot import exp

from limno.sql.syntax import parse_statement


def first_sort_key(text: str) -> tuple[list[str], bool, bool] | None:
    """Return the lower-case names in the first ORDER BY key, through any alias; if it descends; if it is alone."""
    tree = parse_statement(text)
    if not (order := tree.args.get("order")):
        return None
    first, selected = order.expressions[0], tree.selects if isinstance(tree, exp.Query) else []
    keys = [first.this]
    for position, output in enumerate(selected, 1):
        if first.this.name.lower() == (str(position) if first.this.is_int else output.alias.lower() or None):
            keys.append(output)
    names = [name.name.lower() for key in keys for name in key.find_all(exp.Identifier)]
    return names, bool(first.args.get("desc")), len(order.expressions) == 1
