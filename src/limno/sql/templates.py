"""The Jinja templates of custom metrics. They can print names, test them and loop over lists, and nothing else."""

import re
from collections.abc import Mapping

from jinja2 import StrictUndefined, TemplateError, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from sqlglot import exp

from limno.errors import InvalidInput, LimitExceeded, suggest
from limno.sql.syntax import MAX_LENGTH, bounded_depth, parse_expression

_MAX_TURNS = 10_000  # the lengths of all loops, multiplied
_ALLOWED = (
    nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand,
    nodes.And, nodes.Or, nodes.Not, nodes.For, nodes.List, nodes.Tuple, nodes.Getattr,
)  # fmt: skip
_LOOP_FACTS = ("first", "last", "index", "index0")
_STAND_IN = re.compile(r"limno_name_(\d{1,9})_")


class _Name(str):
    """A column's name, which must stay one name in the SQL whatever characters it holds."""


def render(definition: str, variables: Mapping[str, str]) -> exp.Expr:
    """Return a template's expression. Names are put into the tree, so they never pass through the parser."""
    names: list[str] = []

    def stand_in(value: object) -> object:
        if not isinstance(value, _Name):
            return value
        names.append(str(value))
        return f"limno_name_{len(names) - 1}_"

    if len(definition) > MAX_LENGTH:
        raise LimitExceeded(f"A definition may be at most {MAX_LENGTH:,} characters long.")
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, finalize=stand_in)
    text = ""
    try:
        with bounded_depth():
            template = environment.parse(definition)
            _check(template, variables)
            for piece in environment.from_string(template).generate(
                {key: _Name(name) for key, name in variables.items()}
            ):
                if len(text := text + piece) > MAX_LENGTH:
                    break  # the parser refuses it
    except (TemplateError, SyntaxError, TypeError, ValueError) as error:
        raise InvalidInput(f"The template is not valid: {error}.") from None
    tree = parse_expression(text)
    for node in tree.find_all(exp.Identifier, exp.Literal) if names else ():
        node.set("this", _STAND_IN.sub(lambda match: names[int(match[1]) % len(names)], node.name))
    return tree


def _check(template: nodes.Template, variables: Mapping[str, str]) -> None:
    turns = 1
    looped = {name.name for name in template.find_all(nodes.Name) if name.ctx == "store"}
    known = {*variables, "loop", *looped}
    for node in template.find_all(nodes.Node):
        is_loop_fact = not isinstance(node, nodes.Getattr) or (
            getattr(node.node, "name", "") == "loop" and node.attr in _LOOP_FACTS
        )
        is_plain_loop = not isinstance(node, nodes.For) or isinstance(node.iter, nodes.List | nodes.Tuple)
        if not (isinstance(node, _ALLOWED) and is_loop_fact and is_plain_loop):
            raise InvalidInput("A template may use only {{variable}}, {% if %}, and {% for %} over a written-out list.")
        if isinstance(node, nodes.Name) and node.name not in known:
            raise InvalidInput(
                f"The variable {{{{{node.name}}}}} is not defined here. {suggest(node.name, variables, 'Variables')}"
            )
        # Lists of a loop's lists could double in size at each level.
        if isinstance(node, nodes.List | nodes.Tuple) and any(
            name.ctx == "load" and name.name in looped for name in node.find_all(nodes.Name)
        ):
            raise InvalidInput("A list in a template may not hold a loop's variable. Write its values out.")
        if isinstance(node, nodes.For) and (turns := turns * max(len(getattr(node.iter, "items", ())), 1)) > _MAX_TURNS:
            raise LimitExceeded(f"The lengths of a template's loops may multiply to at most {_MAX_TURNS:,}.")
