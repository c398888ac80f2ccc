"""Table health: how often it alarms and what it catches on real series, and how long scans take."""

from benchmarks.health import freshness, scans, volume


def main(peers: bool) -> None:
    volume.main(peers)
    freshness.main()
    scans.main()
