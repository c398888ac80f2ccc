"""One load's rows for each of the shop's tables."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from limno.lake.types import TIMESTAMP

DAY = timedelta(days=1)

_REGIONS = {"north_america": 42, "europe": 33, "asia_pacific": 17, "latin_america": 8}
_CHANNELS = {"web": 52, "ios": 28, "android": 20}
_COUNTRIES = {"US": 36, "DE": 13, "GB": 12, "FR": 8, "JP": 10, "AU": 7, "BR": 8, "CA": 6}
_PAGES = {"/": 30, "/search": 22, "/product": 32, "/basket": 10, "/checkout": 6}
_WAREHOUSES = {"Reno": 3, "Leipzig": 3, "Osaka": 2, "Campinas": 1}


class Shop:
    """Every table draws on one seeded generator, so each demo shows the same figures on the same weekday."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(7)
        self._next_id = 1_000_000

    def about(self, count: float, spread: float = 0.02) -> int:
        return round(count * self._random.normal(1, spread))

    def orders(self, day: datetime, count: int, *, in_cents: str | None = None) -> pa.Table:
        """`in_cents` names a region whose amounts come in the wrong unit."""
        region, items = self._pick(_REGIONS, count), self._random.geometric(0.45, count)
        amount = self._random.lognormal(3.1, 0.5, count) * items**0.8
        return pa.table(
            {
                "order_id": self._ids(count),
                "ordered_at": self._times(day, DAY, count),
                "customer_id": self._random.integers(1, 20_000, count),
                "region": region,
                "channel": self._pick(_CHANNELS, count),
                "items": items.astype(np.int32),
                "amount": np.where(region == in_cents, amount * 100, amount).round(2),
                "coupon": self._with_nulls(self._pick({"WELCOME10": 5, "FREESHIP": 4, "LOYAL15": 2}, count), 0.8),
                "is_gift": self._random.random(count) < 0.07,
            }
        )

    def payments(self, orders: pa.Table, *, no_country_from: str | None = None) -> pa.Table:
        count = orders.num_rows
        provider = self._pick({"cards_direct": 55, "wallet": 30, "bank_transfer": 15}, count)
        return pa.table(
            {
                "payment_id": self._ids(count),
                "order_id": orders["order_id"],
                "paid_at": orders["ordered_at"],
                "provider": provider,
                "billing_country": self._with_nulls(
                    self._pick(_COUNTRIES, count), np.where(provider == no_country_from, 0.9, 0.01)
                ),
                "status": self._pick({"captured": 94, "declined": 5, "pending": 1}, count),
                "fee": self._random.gamma(4, 0.25, count).round(2),
            }
        )

    def refunds(self, day: datetime, count: int) -> pa.Table:
        reason = self._pick({"wrong size": 4, "damaged": 2, "arrived late": 1, "changed mind": 3}, count)
        amount = self._random.lognormal(3.3, 0.6, count).round(2)
        times = self._times(day, DAY, count)
        return pa.table({"refund_id": self._ids(count), "refunded_at": times, "reason": reason, "amount": amount})

    def stock(self, day: datetime, count: int) -> pa.Table:
        return pa.table(
            {
                "counted_at": self._times(day, DAY, count),
                "sku": self._random.integers(10_000, 14_000, count),
                "warehouse": self._pick(_WAREHOUSES, count),
                "on_hand": self._random.negative_binomial(2, 0.03, count).astype(np.int32),
            }
        )

    def shipments(self, day: datetime, count: int) -> pa.Table:
        return pa.table(
            {
                "shipment_id": self._ids(count),
                "shipped_at": self._times(day, DAY, count),
                "warehouse": self._pick(_WAREHOUSES, count),
                "weight_kg": self._random.lognormal(0.2, 0.7, count).round(2),
            }
        )

    def sign_ups(self, day: datetime, count: int) -> pa.Table:
        times, country = self._times(day, DAY, count), self._pick(_COUNTRIES, count)
        return pa.table({"customer_id": self._ids(count), "signed_up_at": times, "country": country})

    def reviews(self, day: datetime, count: int) -> pa.Table:
        times, stars = self._times(day, DAY, count), 1 + self._random.binomial(4, 0.8, count).astype(np.int32)
        return pa.table({"review_id": self._ids(count), "written_at": times, "stars": stars})

    def tickets(self, day: datetime, count: int) -> pa.Table:
        topic = self._pick({"delivery": 5, "returns": 3, "payment": 2, "account": 1}, count)
        return pa.table({"ticket_id": self._ids(count), "opened_at": self._times(day, DAY, count), "topic": topic})

    def page_views(self, hour: datetime, count: int) -> pa.Table:
        return pa.table(
            {
                "viewed_at": self._times(hour, timedelta(hours=1), count),
                "page": self._pick(_PAGES, count),
                "channel": self._pick(_CHANNELS, count),
                "load_ms": self._random.lognormal(6, 0.4, count).astype(np.int32),
            }
        )

    def sessions(self, hour: datetime, count: int) -> pa.Table:
        times, pages = self._times(hour, timedelta(hours=1), count), self._random.geometric(0.25, count)
        return pa.table({"session_id": self._ids(count), "started_at": times, "pages": pages})

    def predictions(self, day: datetime, count: int, share_of_v2: float) -> pa.Table:
        """The model guesses whether an order will be sent back. Its second version sees the risk more clearly."""
        is_new, is_v2 = self._random.random(count) < 0.3, self._random.random(count) < share_of_v2
        value, discount = self._random.lognormal(3.6, 0.6, count), self._random.beta(1.2, 8, count)
        category = self._pick({"clothing": 40, "shoes": 20, "home": 25, "electronics": 15}, count)
        risk = (
            -2.6
            + 0.9 * np.log(value / 36)
            + 3 * discount
            + 0.5 * is_new
            + 1.2 * np.isin(category, ("clothing", "shoes"))
        )
        hidden = self._random.normal(0, 2.2, count)
        guess = risk + np.where(is_v2, 0.95 * hidden, 0.6 * hidden + self._random.normal(0, 1.1, count))
        score = 1 / (1 + np.exp(-guess))
        return pa.table(
            {
                "predicted_at": self._times(day, DAY, count),
                "model_version": np.where(is_v2, "v2", "v1"),
                "category": category,
                "is_new_customer": is_new,
                "basket_value": value.round(2),
                "discount": discount.round(3),
                "score": score.round(4),
                "will_return": (score > 0.5).astype(np.int32),
                "was_returned": (self._random.random(count) < 1 / (1 + np.exp(-risk - hidden))).astype(np.int32),
            }
        )

    def _pick(self, weights: dict[str, int], count: int) -> Any:
        shares = np.array(list(weights.values()))
        return self._random.choice(list(weights), count, p=shares / shares.sum())

    def _with_nulls(self, values: Any, chance: Any) -> pa.Array:
        return pa.array(values, mask=self._random.random(len(values)) < chance)

    def _times(self, start: datetime, length: timedelta, count: int) -> pa.Array:
        seconds = start.timestamp() + np.sort(self._random.integers(0, int(length.total_seconds()), count))
        return pa.array(seconds.astype(np.int64) * 1_000_000, TIMESTAMP)

    def _ids(self, count: int) -> Any:
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)
