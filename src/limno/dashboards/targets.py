"""Where on a dashboard a finding is shown."""

from limno.dashboards.filters import Slice
from limno.spec.findings import Finding, FindingKind
from limno.spec.profile import ALL_MODELS, TABLE_ROW

_VIEWS = {
    FindingKind.MODEL_QUALITY: "model",
    FindingKind.CUSTOM_METRIC: "custom",
    FindingKind.SCHEMA: "columns",
}


def target_of(finding: Finding) -> dict[str, str | None]:
    """Return the filters that show it: its column or view, its slice and model, and its window."""
    is_column = finding.column_name != TABLE_ROW and finding.kind is not FindingKind.SCHEMA
    return {
        "column": finding.column_name if is_column else None,
        "view": None if is_column else _VIEWS.get(finding.kind, "volume"),
        "granularity": finding.granularity,
        "slice": Slice(finding.slice_key, finding.slice_value).token,
        "model": None if finding.model_id == ALL_MODELS else finding.model_id,
        "window": finding.window.start.isoformat(),
    }
