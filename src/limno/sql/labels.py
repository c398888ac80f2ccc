"""The name that Spark gives a column that has no alias."""

from sqlglot import exp

from limno.sql.scope import Scope
from limno.sql.syntax import name_parts, spelled

_SIGNS: dict[type[exp.Expr], str] = {
    exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.IntDiv: "div", exp.EQ: "=", exp.LT: "<",
    exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.NullSafeEQ: "<=>", exp.And: "AND", exp.Or: "OR",
}  # fmt: skip


def label(node: exp.Expr, scope: Scope) -> str:
    inner = node
    while isinstance(inner, exp.Cast | exp.Paren):
        inner = inner.this
    if parts := name_parts(inner):
        return parts[-1]
    return "scalarsubquery()" if isinstance(node, exp.Subquery) else _text(node, scope)


def _text(node: exp.Expr, scope: Scope) -> str:
    def text(part: exp.Expr) -> str:
        return _text(part, scope)

    if (parts := name_parts(node)) and (found := scope.find(parts)):
        return ".".join(parts[-len(found[1]) - 1 :])  # without its table
    if type(node) in _SIGNS:
        return f"({text(node.this)} {_SIGNS[type(node)]} {text(node.expression)})"
    match node:
        case exp.Literal() | exp.Boolean():
            return str(node.this).lower() if isinstance(node, exp.Boolean) else node.name
        case exp.Paren():
            return text(node.this)
        case exp.Neg():
            return f"-{node.this.name}" if node.this.is_number else f"(- {text(node.this)})"
        case exp.NEQ():
            return f"(NOT ({text(node.this)} = {text(node.expression)}))"
        case exp.Is():
            return f"({text(node.this)} IS {text(node.expression)})"
        case exp.Not():
            return (
                f"({text(node.this.this)} IS NOT NULL)" if isinstance(node.this, exp.Is) else f"(NOT {text(node.this)})"
            )
        case exp.Bracket():
            return f"{text(node.this)}[{text(node.expressions[0])}]"
        case exp.Dot():
            return f"{text(node.this)}.{node.name}"
        case exp.Cast():
            return f"{'TRY_' * isinstance(node, exp.TryCast)}CAST({text(node.this)} AS {spelled(node.to)})"
        case exp.Distinct():
            return f"DISTINCT {', '.join(map(text, node.expressions))}"
        case exp.DPipe():
            return f"concat({text(node.this)}, {text(node.expression)})"
        case exp.CurrentDate() | exp.CurrentTimestamp():
            return f"{node.sql_name().lower()}()"
        case exp.Anonymous():
            arguments = ", ".join(map(text, node.expressions))
            return f"{node.name.lower()}({'1' if arguments == '*' else arguments})"
    return spelled(node)
