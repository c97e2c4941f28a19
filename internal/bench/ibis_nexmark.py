"""Times Ibis at building and compiling the Nexmark queries named as arguments, and prints JSON.

Each query mirrors its namesake in examples/nexmark/queries. Ibis has no session
window (q11) and no processing time (q12).
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from decimal import Decimal

import ibis
from ibis.common.exceptions import OperationNotDefinedError, UnsupportedOperationError
from ibis.expr.types import BooleanValue, Table, Value

ROUNDS = 10
DIALECTS = {"duckdb": "duckdb", "flink": "flink", "risingwave": "risingwave", "spark": "pyspark"}
EURO = Decimal("0.908")
BOUNDS = ["window_start", "window_end"]


def events(table: str, /, **columns: str) -> Table:
    return ibis.table({**columns, "dateTime": "timestamp(3)", "extra": "string"}, name=table)


def people() -> Table:
    return events("person", id="int64", name="string", emailAddress="string", creditCard="string", city="string", state="string")


def auctions() -> Table:
    return events(
        "auction", id="int64", itemName="string", description="string", initialBid="int64", reserve="int64",
        expires="timestamp(3)", seller="int64", category="int64",
    )


def bids() -> Table:
    return events("bid", auction="int64", bidder="int64", price="int64", channel="string", url="string")


def renamed_bids() -> Table:
    return bids().rename(bid_dateTime="dateTime", bid_extra="extra")


def valid_bids() -> Table:
    a, b = auctions(), renamed_bids()
    return a.join(b, [a.id == b.auction, b.bid_dateTime.between(a.dateTime, a.expires)])


def top(t: Table, n: int, keys: list[str], order: list[Value]) -> Table:
    ranked = t.mutate(place=ibis.row_number().over(group_by=keys, order_by=order))
    return ranked.filter(ranked.place < n)


def winners(t: Table) -> Table:
    return top(t, 1, ["id"], [t.price.desc(), t.bid_dateTime.asc()]).drop("place")


def tumble(t: Table, keys: list[str], **metrics: Value) -> Table:
    return t.window_by(t.dateTime).tumble(size=ibis.interval(seconds=10)).agg(by=keys, **metrics)


def by_rank(t: Table, what: str, count: Callable[[BooleanValue | None], Value]) -> dict[str, Value]:
    ranks = {"total": None, "rank1": t.price < 10_000, "rank2": t.price.between(10_000, 999_999), "rank3": t.price >= 1_000_000}
    return {f"{rank}_{what}": count(where) for rank, where in ranks.items()}


def activity(t: Table) -> dict[str, Value]:
    return (
        by_rank(t, "bids", lambda where: t.count(where=where))
        | by_rank(t, "bidders", lambda where: t.bidder.nunique(where=where))
        | by_rank(t, "auctions", lambda where: t.auction.nunique(where=where))
    )


def day(t: Table) -> Value:
    return t.dateTime.strftime("%Y-%m-%d").name("day")


def q0() -> Table:
    return bids().select("auction", "bidder", "price", "dateTime", "extra")


def q1() -> Table:
    b = bids()
    return b.select("auction", "bidder", (b.price * EURO).name("price"), "dateTime", "extra")


def q2() -> Table:
    b = bids()
    return b.filter(b.auction % 123 == 0).select("auction", "price")


def q3() -> Table:
    a, p = auctions(), people()
    a, p = a.filter(a.category == 10), p.filter(p.state.isin(["OR", "ID", "CA"]))
    return a.join(p, a.seller == p.id).select("name", "city", "state", a.id)


def q4() -> Table:
    valid = valid_bids()
    finals = valid.group_by("id", "category").agg(final=valid.price.max())
    return finals.group_by("category").agg(average=finals.final.mean())


def q5() -> Table:
    b = bids()
    hop = b.window_by(b.dateTime).hop(size=ibis.interval(seconds=10), slide=ibis.interval(seconds=2))
    counts = hop.agg(by=["auction"], num=b.count())
    peaks = counts.group_by(BOUNDS).agg(most=counts.num.max())
    return counts.join(peaks, [*BOUNDS, counts.num == peaks.most]).select("auction", "num")


def q6() -> Table:
    won = winners(valid_bids().select("id", "seller", "price", "bid_dateTime"))
    return won.select("id", "seller", average=won.price.mean().over(group_by="seller", order_by="bid_dateTime", rows=(-10, 0)))


def q7() -> Table:
    b = bids()
    peaks = tumble(b, [], highest=b.price.max())
    on = [b.price == peaks.highest, b.dateTime >= peaks.window_start, b.dateTime < peaks.window_end]
    return b.join(peaks, on).select("auction", "price", "bidder", "dateTime", "extra")


def q8() -> Table:
    p, a = people(), auctions()
    joined, selling = tumble(p, ["id", "name"], times=p.count()), tumble(a, ["seller"], items=a.count())
    return joined.join(selling, [*BOUNDS, joined.id == selling.seller]).select("id", "name", starttime=joined.window_start)


def q9() -> Table:
    return winners(valid_bids().drop("channel", "url"))


def q10() -> Table:
    b = q0()
    return b.mutate(dt=b.dateTime.strftime("%Y-%m-%d"), hm=b.dateTime.strftime("%H:%M"))


def q13() -> Table:
    b, labels = bids(), ibis.table({"key": "int64", "value": "string"}, name="side_input")
    return b.join(labels, b.auction % 10_000 == labels.key).select("auction", "bidder", "price", "dateTime", "value")


def q14() -> Table:
    b = bids()
    euros, hour = b.price * EURO, b.dateTime.hour()
    time_of_day = ibis.cases((hour.between(8, 18), "dayTime"), (hour.between(7, 19), "otherTime"), else_="nightTime")
    return b.filter(euros > 1_000_000, euros < 50_000_000).select(
        "auction", "bidder", euros.name("price"), time_of_day.name("bidTimeType"), "dateTime", "extra",
        c_counts=b.extra.length() - b.extra.replace("c", "").length(),
    )


def q15() -> Table:
    b = bids()
    return b.group_by(day(b)).agg(**activity(b))


def q16() -> Table:
    b = bids()
    return b.group_by("channel", day(b)).agg(minute=b.dateTime.strftime("%H:%M").max(), **activity(b))


def q17() -> Table:
    b = bids()
    return b.group_by("auction", day(b)).agg(
        **by_rank(b, "bids", lambda where: b.count(where=where)),
        min_price=b.price.min(), max_price=b.price.max(), avg_price=b.price.mean(), sum_price=b.price.sum(),
    )


def q18() -> Table:
    b = bids()
    return top(b, 1, ["bidder", "auction"], [b.dateTime.desc()]).drop("place")


def q19() -> Table:
    b = bids()
    return top(b, 10, ["auction"], [b.price.desc()])


def q20() -> Table:
    a, b = auctions(), renamed_bids()
    a = a.filter(a.category == 10)
    return b.join(a, b.auction == a.id).drop("id")


def q21() -> Table:
    b = bids()
    known = [("apple", "0"), ("google", "1"), ("facebook", "2"), ("baidu", "3")]
    channel_id = b.channel.lower().cases(*known, else_=b.url.re_extract("(&|^)channel_id=([^&]*)", 2))
    ids = b.select("auction", "bidder", "price", "channel", channel_id=channel_id)
    return ids.filter(ids.channel_id.notnull())


def q22() -> Table:
    b = bids()
    parts = b.url.split("/")
    return b.select("auction", "bidder", "price", "channel", dir1=parts[3], dir2=parts[4], dir3=parts[5])


QUERIES: dict[str, Callable[[], Table]] = {
    query.__name__: query for query in (q0, q1, q2, q3, q4, q5, q6, q7, q8, q9, q10, q13, q14, q15, q16, q17, q18, q19, q20, q21, q22)
}


def mean_seconds(query: Callable[[], Table], dialect: str) -> float | None:
    """Returns None if the dialect lacks something that the query needs."""
    try:
        ibis.to_sql(query(), dialect=dialect, pretty=False)
    except (OperationNotDefinedError, UnsupportedOperationError):
        return None
    start = time.perf_counter()
    for _ in range(ROUNDS):
        ibis.to_sql(query(), dialect=dialect, pretty=False)
    return (time.perf_counter() - start) / ROUNDS


def main(names: list[str]) -> None:
    seconds = {
        backend: {name: mean for name in names if name in QUERIES and (mean := mean_seconds(QUERIES[name], dialect)) is not None}
        for backend, dialect in DIALECTS.items()
    }
    json.dump({"version": ibis.__version__, "seconds": seconds}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1:])
