"""After any sequence of table changes and refreshes, finished or not, the metric tables equal a rebuild."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from deltalake.exceptions import DeltaError
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from limno.profiling.refresh import checkpoint, publish
from tests.profiling.refresh.monitored import INFERENCE, Monitored, before, during, rows
from tests.samples import comparable

DAYS = st.integers(3, 9)
SETTINGS = INFERENCE | {"exclude": ["id", "ts", "region", "version", "p"]}


class Killed(BaseException):
    pass


class TableLife(RuleBasedStateMachine):
    """Days 0 to 2 lose rows only to retention, so nothing else may expire a window."""

    @initialize(is_partitioned=st.booleans(), has_change_feed=st.booleans())
    def create(self, is_partitioned, has_change_feed):
        self.monitored = Monitored(Path(tempfile.mkdtemp()), SETTINGS)
        self.options = {"partition_by": ["region"] if is_partitioned else None}
        self.monitored.append(
            rows(range(6), 8),
            configuration={"delta.enableChangeDataFeed": str(has_change_feed).lower()},
            **self.options,
        )
        self.seed = self.kept_from = 0
        self.monitored.refresh()

    def new_rows(self, days, count=6):
        self.seed += 1
        return rows(days, count, self.seed)

    @rule(days=st.lists(DAYS, min_size=1, max_size=3))
    def append(self, days):
        self.monitored.append(self.new_rows(days))

    @rule(number=DAYS)
    def merge_late_labels(self, number):
        table = self.monitored.table
        labels = pa.table(table.scan(columns=["id", "p"], predicate=during(number)))
        merge = table.merge(labels, "t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_update({"y": "s.p"}).execute()

    @rule(number=DAYS)
    def update(self, number):
        self.monitored.table.update({"amount": "amount + 1"}, predicate=during(number))

    @rule(number=DAYS, rest=st.sampled_from(["", " AND amount > 0"]))
    def delete_a_bad_batch(self, number, rest):
        self.monitored.table.delete(during(number) + rest)

    @rule(days=st.lists(DAYS, min_size=1, max_size=2), is_recreated=st.booleans())
    def overwrite(self, days, is_recreated):
        oldest = pa.table(self.monitored.table.scan(predicate=before(3)))
        if is_recreated:
            shutil.rmtree(self.monitored.path)
        new = self.new_rows(days)
        everything = pa.concat_tables([oldest.select(new.column_names).cast(new.schema), new])
        self.monitored.append(everything, mode="overwrite", schema_mode="overwrite", **self.options)

    @rule(steps=st.integers(1, 3))
    def restore(self, steps):
        with suppress(DeltaError):  # its files or commits may be gone
            self.monitored.table.restore(max(0, self.monitored.table.version() - steps))

    @rule()
    def optimize(self):
        self.monitored.table.optimize.compact()

    @rule()
    def vacuum_and_clean_the_log(self):
        table = self.monitored.table
        table.vacuum(0, dry_run=False, enforce_retention_duration=False)
        table.create_checkpoint()
        for commit in sorted((self.monitored.path / "_delta_log").glob("*.json"))[:-1]:
            commit.unlink()

    @rule()
    def add_a_column(self):
        self.monitored.append(self.new_rows([5]).append_column(f"new_{self.seed}", [[1.5] * 6]))

    @rule(is_removed=st.booleans())
    def change_the_baseline(self, is_removed):
        write_deltalake(self.monitored.folder / "baseline", self.new_rows([0], 20), mode="append")
        self.monitored.baseline = None if is_removed else self.monitored.folder / "baseline"

    @rule(slices=st.sampled_from([[], ["region"]]))
    def change_the_settings(self, slices):
        self.monitored.settings = SETTINGS | {"slices": slices}

    @rule()
    def apply_retention(self):
        self.kept_from = min(self.kept_from + 1, 2)
        self.monitored.table.delete(before(self.kept_from))

    @rule(step=st.integers(0, 3))
    def die_while_refreshing(self, step):
        steps = iter(range(100))

        def dying(function):
            def call(*arguments, **options):
                if next(steps) == step:
                    raise Killed
                return function(*arguments, **options)

            return call

        with (
            patch.object(publish, "commit", dying(publish.commit)),
            patch.object(checkpoint, "save", dying(checkpoint.save)),
            suppress(Killed),
        ):
            self.monitored.refresh()

    @rule(full=st.sampled_from([False, False, False, True]))
    def refresh(self, full):
        self.monitored.refresh(full=full)
        self.monitored.assert_equals_a_rebuild()
        left = pa.table(self.monitored.table.scan(predicate=before(3))).num_rows // 8
        counts = self.monitored.counts()
        assert {number: marks for number, marks in counts.items() if number < 3 or len(marks) > 1} == {
            number: (8, "expired") if number < 3 - left else (8,) for number in range(3)
        }

    def teardown(self):
        if hasattr(self, "monitored"):
            try:
                self.refresh(full=False)
            finally:
                shutil.rmtree(self.monitored.folder)


def test_any_sequence():
    run_state_machine_as_test(
        TableLife, settings=settings(max_examples=25, stateful_step_count=14, phases=[Phase.generate])
    )


@pytest.mark.parametrize("full", [False, True])
def test_a_refresh_that_changes_no_window_leaves_the_same_rows(tmp_path, full):
    monitored = Monitored(tmp_path, INFERENCE, rows([0]))
    monitored.append(rows(range(3)))
    monitored.refresh()
    before_ = comparable(monitored.metrics()), comparable(monitored.metrics("drift"))
    monitored.refresh(full=full)
    assert (comparable(monitored.metrics()), comparable(monitored.metrics("drift"))) == before_
