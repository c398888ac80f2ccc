"""Rules that say who hears of incidents."""

from contextlib import suppress

from fastapi import Response

from limno.errors import NotFound
from limno.spec.incidents import PagingSeverity
from limno.web.pages.alerts import recipient_choices
from limno.web.query_forms import recipient_values, typed_recipients
from limno.web.routing import Visitor, page_router

router = page_router()


@router.get("/rules")
def rules_page(visit: Visitor) -> Response:
    lake, scope = visit.lake, visit.query.get("scope", "")
    values = {"scope": scope, "severity": "medium"}
    with suppress(NotFound):
        if rule := scope and lake.routes.get(scope):
            values |= recipient_values(rule.recipients) | {"severity": rule.severity}
    scopes = [*(["*"] if lake.principal.is_admin else []), *(schema.full_name for schema in lake.schemas.list())]
    return visit.page(
        "alerts/rules.html", rules=lake.routes.list(), values=values, scopes=scopes, recipients=recipient_choices(lake)
    )


@router.post("/rules")
def set_rule(visit: Visitor) -> Response:
    visit.on_error(rules_page)
    severity: PagingSeverity = "high" if visit.typed.text("severity") == "high" else "medium"
    rule = visit.lake.routes.set(visit.typed.text("scope"), typed_recipients(visit.typed), severity=severity)
    return visit.redirect("/rules", f"Incidents now go to {', '.join(rule.notify)}.")


@router.post("/rules/delete")
def delete_rule(visit: Visitor) -> Response:
    visit.lake.routes.delete(visit.typed.text("scope"))
    return visit.redirect("/rules", "Rule deleted.")
