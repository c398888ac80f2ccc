"""What is unusual in a profile's metrics. Pure functions of the two metric tables and a given time."""

from limno.findings.judging import Judgement, Metrics, Moment, bands, judge, latest_finished

__all__ = ["Judgement", "Metrics", "Moment", "bands", "judge", "latest_finished"]
