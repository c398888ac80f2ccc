"""Metric rows to charts, and charts to pages. The dashboard, the report and notebooks all draw these."""
