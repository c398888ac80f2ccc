"""PIVOT and UNPIVOT, rewritten as the plain queries that they stand for."""

from collections.abc import Sequence

from sqlglot import exp

from limno.sql.calls import known_column, role_of
from limno.sql.scope import Column, Scope
from limno.sql.syntax import allow_only, name_parts, shown, unsupported


def pivot_query(pivot: exp.Expr, columns: Sequence[Column]) -> exp.Select:
    """Return a SELECT, without its FROM, over these columns."""
    allow_only(pivot, "expressions", "fields", "unpivot", "include_nulls", "alias", "columns", "pivot_column_naming")
    fields = pivot.args["fields"]
    if len(fields) != 1 or not fields[0].expressions or pivot.find(exp.Tuple):
        raise unsupported(pivot)
    is_unpivot, subject, choices = pivot.args.get("unpivot"), fields[0].this, fields[0].expressions
    mentions = [
        name_parts(node) or [""]
        for part in (choices if is_unpivot else [subject, *pivot.expressions])
        for node in part.find_all(exp.Column)
    ]
    used = [found[0] for parts in mentions if (found := Scope(columns).find(parts))]
    kept = [column for column in columns if column.value not in used and not column.is_merged]
    select = exp.Select(expressions=[known_column(column) for column in kept])
    if is_unpivot:
        pairs = [
            part for choice in choices for part in (exp.Literal.string(choice.alias_or_name), choice.unalias().copy())
        ]
        stack = exp.Anonymous(this="stack", expressions=[exp.Literal.number(len(choices)), *pairs])
        names = [exp.to_identifier(node.name) for node in (subject, pivot.expressions[0])]
        select.set(
            "laterals", [exp.Lateral(this=stack, alias=exp.TableAlias(this=exp.to_identifier(""), columns=names))]
        )
        made = [exp.Column(this=name.copy(), table=exp.to_identifier("")) for name in names]
        select.set("expressions", [*select.expressions, *made])
        if not pivot.args.get("include_nulls"):
            select.set("where", exp.Where(this=made[1].copy().is_(exp.Null()).not_()))
        return select
    for choice in choices:
        for aggregate in pivot.expressions:
            name = choice.alias_or_name + (
                f"_{aggregate.alias or shown(aggregate)}" if len(pivot.expressions) > 1 else ""
            )
            select.append("expressions", exp.alias_(_only_for(aggregate.unalias(), subject, choice.unalias()), name))
    select.set("group", exp.Group(expressions=[known_column(column) for column in kept]))
    return select


def _only_for(aggregate: exp.Expr, subject: exp.Expr, choice: exp.Expr) -> exp.Expr:
    """Return an aggregate of just the rows where the subject has this value: null if there are none."""

    def filtered(node: exp.Expr) -> exp.Expr:
        if role_of(node) != "aggregate":
            return node
        return exp.Filter(this=node.copy(), expression=exp.Where(this=test.copy()))

    test = exp.NullSafeEQ(this=subject.copy(), expression=choice.copy())
    return exp.case().when(exp.Anonymous(this="any", expressions=[test.copy()]), aggregate.transform(filtered))
