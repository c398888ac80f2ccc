import random
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from limno.errors import InvalidInput
from limno.spec.cron import Cron
from limno.spec.schedule import Schedule
from tests.needs import need, program

JARS = [Path("/usr/share/java") / name for name in ("quartz2.jar", "slf4j-api.jar")]
FIRES = 6
# Each zone with the UTC days of two changes of its clock.
CHANGES = {
    "UTC": ["2024-02-28", "2024-12-31"],
    "PST": ["2024-03-10", "2024-11-03"],
    "America/New_York": ["2023-03-12", "2023-11-05"],
    "Europe/London": ["2024-03-31", "2024-10-27"],
    "Europe/Berlin": ["2023-03-26", "2023-10-29"],
    "Australia/Sydney": ["2024-04-06", "2024-10-05"],
    "IST": ["2024-01-31", "2024-06-30"],
    "GMT+8": ["2024-04-30", "2025-02-28"],
}
MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
INVALID = [
    "0 0 12 * * *", "0 0 12 ? * ?", "0 12 * * *", "60 0 12 * * ?", "0 0 24 * * ?", "0 0 12 0 * ?", "0 0 12 32 * ?",
    "0 0 12 * 13 ?", "0 0 12 ? * 8", "0 0 12 ? * 0", "0 0 12 ? * 2#6", "0 0 12 L-31 * ?", "0 0 12 32W * ?",
    "? 0 12 * * ?", "0 0 12 * FOO ?", "0 0 12 L,15 * ?", "0 0 12 ? * 2#1,3#2", "0 */60 * * * ?", "noon",
]  # fmt: skip


def quartz(cases):
    need(all(jar.exists() for jar in JARS), "libquartz2-java is not installed")
    command = [program("java"), "-XX:TieredStopAtLevel=1", "-cp", ":".join(map(str, JARS))]
    lines = "".join(f"{cron}|{zone}|{int(after.timestamp())}|{FIRES}\n" for cron, zone, after in cases)
    source = Path(__file__).with_name("NextFires.java")
    done = subprocess.run([*command, source], input=lines, capture_output=True, text=True, check=True, timeout=200)
    return [line.split() for line in done.stdout.splitlines()]


def ours(expression, zone, after):
    try:
        cron, fires = Cron(expression, zone), []
    except InvalidInput:
        return ["invalid"]
    while len(fires) < FIRES and (after := cron.next_fire(after)):
        fires.append(str(int(after.timestamp())))
    return fires


def random_field(rng, low, high, words=()):
    def item():
        a, b, step = rng.randint(low, high), rng.randint(low, high), rng.randint(1, high)
        named = [words[a - 1], f"{words[a - 1]}-{words[b - 1]}".lower()] if words else []
        return rng.choice([f"{a}", f"{a}", f"{a}-{b}", f"{a}/{step}", f"*/{step}", f"{a}-{b}/{step}", *named])

    return rng.choice(["*", item(), item(), f"{item()},{item()}"])


def random_case(rng):
    n, weekday = rng.randint(1, 28), rng.randint(1, 7)
    day = rng.choice(["*", "*", "*", random_field(rng, 1, 31), rng.choice(["L", f"L-{n % 27}", "LW", f"{n}W"])])
    special = ["L", f"{weekday}L", f"{weekday}#{n % 5 + 1}", f"{WEEKDAYS[weekday - 1]}#{n % 5 + 1}"]
    week = rng.choice([random_field(rng, 1, 7, WEEKDAYS), rng.choice(special)])
    day, week = rng.choice([(day, "?"), (day, "?"), ("?", week)])
    second = rng.choice(["0", "0", "0", random_field(rng, 0, 59)])
    minute = rng.choice(["0", "30", random_field(rng, 0, 59)])
    hour = rng.choice([random_field(rng, 0, 23), random_field(rng, 0, 3)])
    month = rng.choice(["*", "*", random_field(rng, 1, 12, MONTHS)])
    year = rng.choice(["", "", "", "*", "2024", "2023-2026", "2025/2"])
    zone = rng.choice(list(CHANGES))
    after = datetime.fromisoformat(rng.choice(CHANGES[zone]) + "T00Z") + timedelta(seconds=rng.randint(-20_000, 65_000))
    return f"{second} {minute} {hour} {day} {month} {week} {year}", zone, after


def test_agrees_with_quartz_across_clock_changes():
    rng = random.Random(7)
    cases = [random_case(rng) for _ in range(5000)] + [(text, "UTC", datetime.now(UTC)) for text in INVALID]
    answers = quartz(cases)
    assert sum(answer == ["invalid"] for answer in answers) == len(INVALID)
    differences = [(case, answer) for case, answer in zip(cases, answers, strict=True) if ours(*case) != answer]
    assert differences == []


def test_a_removed_time_is_skipped_and_a_repeated_one_fires_once():
    spring, autumn = datetime(2024, 3, 10, tzinfo=UTC), datetime(2024, 11, 3, tzinfo=UTC)
    assert Cron("0 30 2 * * ?", "PST").next_fire(spring) == datetime(2024, 3, 11, 9, 30, tzinfo=UTC)
    assert Cron("0 30 1 * * ?", "PST").next_fire(autumn) == datetime(2024, 11, 3, 9, 30, tzinfo=UTC)


def test_a_paused_or_impossible_schedule_never_fires():
    assert Schedule(cron="0 0 12 * * ?", paused=True).next_fire(datetime.now(UTC)) is None
    assert Schedule.parse("0 0 12 30 2 ?").next_fire(datetime.now(UTC)) is None


def test_a_unix_expression_gets_advice():
    with pytest.raises(InvalidInput, match="seconds first"):
        Schedule.parse("0 12 * * *")
