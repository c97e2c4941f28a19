"""Runs plain queries on the Spark Connect server named as the argument.

It reads a request a line and prints an answer a line, both as JSON. Each query
is its namesake in examples/nexmark/queries, as one would write it for Spark alone.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypedDict

from pyspark.sql import DataFrame
from pyspark.sql.connect.session import SparkSession

TIMES = {"dateTime", "expires"}
NUMBERS = {"id", "initialBid", "reserve", "seller", "category", "auction", "bidder", "price", "key"}
TIME_PATTERN = r"^\d\d\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d++)?+Z?+$"
BID = "auction bidder price channel url dateTime extra"
SHORT_BID = "auction bidder price dateTime extra"
AUCTION = "id itemName description initialBid reserve dateTime expires seller category extra"
DAY = "date_format(dateTime, 'yyyy-MM-dd')"
MINUTE = "date_format(dateTime, 'HH:mm')"
TUMBLE = "window(dateTime, '10 seconds')"
ROCKSDB = {
    "spark.sql.streaming.stateStore.providerClass": "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider",
    "spark.sql.streaming.stateStore.rocksdb.changelogCheckpointing.enabled": "true",
}


@dataclass(frozen=True)
class Query:
    sql: str
    reads: dict[str, str]
    """The fields that it uses of each source."""
    windowed: bool = False
    updating: bool = False
    grows: bool = False
    """Its state has no bound, so that it is not left on the heap."""
    staged: str = ""
    """A query whose rows go through files to the view "staged", where Spark cannot run the two as one."""


def by_rank(what: str, count: Callable[[str], str]) -> str:
    ranks = {"total": "true", "rank1": "price < 10000", "rank2": "price BETWEEN 10000 AND 999999", "rank3": "price >= 1000000"}
    return ", ".join(f"{count(test)} AS {rank}_{what}" for rank, test in ranks.items())


def distinct(column: str) -> str:
    return by_rank(column + "s", lambda test: f"size(collect_set({column}) FILTER (WHERE {test}))")


BIDS = by_rank("bids", lambda test: f"count_if({test})")
ACTIVITY = f"{BIDS}, {distinct('bidder')}, {distinct('auction')}"

QUERIES = {
    "q0": Query("SELECT * FROM bid", {"bid": SHORT_BID}),
    "q1": Query("SELECT auction, bidder, price * 0.908 AS price, dateTime, extra FROM bid", {"bid": SHORT_BID}),
    "q2": Query("SELECT * FROM bid WHERE auction % 123 = 0", {"bid": "auction price"}),
    "q3": Query(
        "SELECT name, city, state, a.id FROM auction a JOIN person p ON seller = p.id WHERE category = 10 AND state IN ('OR', 'ID', 'CA')",
        {"auction": "id seller category", "person": "id name city state"}, grows=True),
    "q5": Query(
        """WITH counts AS (SELECT window, auction, count(*) AS num FROM bid GROUP BY window(dateTime, '10 seconds', '2 seconds'), auction)
        SELECT inline(filter(counted, c -> c.num = most))
        FROM (SELECT max(num) AS most, collect_list(struct(auction, num)) AS counted FROM counts GROUP BY window)""",
        {"bid": "auction dateTime"}, windowed=True),
    "q7": Query(
        f"""SELECT auction, price, bidder, dateTime, extra
        FROM (SELECT auction, price, bidder, dateTime + INTERVAL 0 SECOND AS dateTime, extra, {TUMBLE} AS period FROM bid) b
        JOIN (SELECT window, max(price) AS highest FROM bid GROUP BY {TUMBLE}) ON period = window AND price = highest""",
        {"bid": SHORT_BID}, windowed=True),
    "q8": Query(
        f"""SELECT id, name, p.window.start AS starttime
        FROM (SELECT window, id, name FROM person GROUP BY {TUMBLE}, id, name) p
        JOIN (SELECT window, seller FROM auction GROUP BY {TUMBLE}, seller) a ON p.window = a.window AND id = seller""",
        {"person": "id name dateTime", "auction": "seller dateTime"}, windowed=True),
    "q9": Query(
        "SELECT best.* FROM (SELECT min_by(struct(*), struct(-price, bid_dateTime)) AS best FROM staged GROUP BY id)",
        {"auction": AUCTION, "bid": SHORT_BID}, updating=True, grows=True,
        staged="""SELECT a.*, auction, bidder, price, b.dateTime AS bid_dateTime, b.extra AS bid_extra
        FROM auction a JOIN bid b ON id = auction AND b.dateTime BETWEEN a.dateTime AND expires"""),
    "q10": Query(f"SELECT *, {DAY} AS dt, {MINUTE} AS hm FROM bid", {"bid": SHORT_BID}),
    "q11": Query(
        """SELECT bidder, count(*) AS bid_count, session_window.start AS starttime, session_window.end AS endtime
        FROM bid GROUP BY bidder, session_window(dateTime, '10 seconds')""",
        {"bid": "bidder dateTime"}, windowed=True),
    "q13": Query(
        "SELECT auction, bidder, price, dateTime, value FROM bid JOIN side_input ON auction % 10000 = key",
        {"bid": "auction bidder price dateTime", "side_input": "key value"}),
    "q14": Query(
        """SELECT auction, bidder, price * 0.908 AS price,
            CASE WHEN hour(dateTime) BETWEEN 8 AND 18 THEN 'dayTime' WHEN hour(dateTime) BETWEEN 7 AND 19 THEN 'otherTime' ELSE 'nightTime' END AS bidTimeType,
            dateTime, extra, length(extra) - length(replace(extra, 'c', '')) AS c_counts
        FROM bid WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000""",
        {"bid": SHORT_BID}),
    "q15": Query(f"SELECT {DAY} AS day, {ACTIVITY} FROM bid GROUP BY 1", {"bid": "auction bidder price dateTime"}, updating=True, grows=True),
    "q16": Query(
        f"SELECT channel, {DAY} AS day, max({MINUTE}) AS minute, {ACTIVITY} FROM bid GROUP BY 1, 2",
        {"bid": "auction bidder price channel dateTime"}, updating=True, grows=True),
    "q17": Query(
        f"""SELECT auction, {DAY} AS day, {BIDS}, min(price) AS min_price, max(price) AS max_price, avg(price) AS avg_price, sum(price) AS sum_price
        FROM bid GROUP BY 1, 2""",
        {"bid": "auction price dateTime"}, updating=True, grows=True),
    "q18": Query("SELECT last.* FROM (SELECT max_by(struct(*), dateTime) AS last FROM bid GROUP BY bidder, auction)", {"bid": BID}, updating=True, grows=True),
    "q19": Query(
        """SELECT top.*, place + 1 AS rank_number
        FROM (SELECT slice(sort_array(collect_list(struct(price, auction, bidder, channel, url, dateTime, extra)), false), 1, 10) AS tops FROM bid GROUP BY auction)
        LATERAL VIEW posexplode(tops) AS place, top""",
        {"bid": BID}, updating=True, grows=True),
    "q20": Query(
        """SELECT auction, bidder, price, channel, url, b.dateTime AS bid_dateTime, b.extra AS bid_extra,
            itemName, description, initialBid, reserve, a.dateTime, expires, seller, category, a.extra
        FROM bid b JOIN auction a ON auction = id WHERE category = 10""",
        {"bid": BID, "auction": AUCTION}, grows=True),
    "q21": Query(
        """SELECT * FROM (SELECT auction, bidder, price, channel,
            CASE lower(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
                ELSE nullif(regexp_extract(url, '(&|^)channel_id=([^&]*)', 2), '') END AS channel_id FROM bid)
        WHERE channel_id IS NOT NULL""",
        {"bid": "auction bidder price channel url"}),
    "q22": Query(
        """SELECT auction, bidder, price, channel, get(parts, 3) AS dir1, get(parts, 4) AS dir2, get(parts, 5) AS dir3
        FROM (SELECT *, split(url, '/') AS parts FROM bid)""",
        {"bid": "auction bidder price channel url"}),
}


class Request(TypedDict):
    Query: str
    """A Nexmark query to stream from Files, or SQL whose result is fetched with toArrow."""
    Form: str
    Files: str
    Scratch: str
    Partitions: int
    Collect: bool


@dataclass
class Answer:
    seconds: float = 0
    rows: list[str] = field(default_factory=list)
    sums: list[int] = field(default_factory=list)


def read(spark: SparkSession, folder: str, fields: list[str], checked: bool, bounded: bool) -> DataFrame:
    """Checked, it stops at a line that is not one JSON object in UTF-8, and at a field that is missing or of another type."""
    reader = spark.read if bounded else spark.readStream

    def schema(time_type: str) -> str:
        return ", ".join(f"{name} {time_type if name in TIMES else 'BIGINT' if name in NUMBERS else 'STRING'}" for name in fields)

    if not checked:
        return reader.schema(schema("TIMESTAMP")).json(folder)
    # Spark's own reader would take 2024 or "2024" for a time, so times are read as text.
    tests = [f"parsed[0].{name} " + (f"RLIKE r'{TIME_PATTERN}'" if name in TIMES else "IS NOT NULL") for name in fields]
    good = " AND ".join(["is_valid_utf8(value)", "size(parsed) = 1", *tests])
    parsed = f"from_json(concat('[', value, ']'), 'ARRAY<STRUCT<{schema('STRING')}>>', map('mode', 'FAILFAST', 'allowSingleQuotes', 'false')) AS parsed"
    rows = reader.text(folder).where("value <> ''").selectExpr("value", parsed).selectExpr(f"inline(if({good}, parsed, raise_error(value)))")
    return rows.selectExpr(*(f"timestamp({name}) AS {name}" if name in TIMES else name for name in fields))


def stream(spark: SparkSession, request: Request) -> Answer:
    query, scratch = QUERIES[request["Query"]], request["Scratch"]
    start = time.perf_counter()
    settings = {"spark.sql.session.timeZone": "UTC"}
    if request["Form"] != "untuned":
        settings |= {"spark.sql.shuffle.partitions": str(request["Partitions"]), **(ROCKSDB if query.grows else {})}
    for key, value in settings.items():
        spark.conf.set(key, value)
    for name, fields in query.reads.items():
        rows = read(spark, f"{request['Files']}/{name}", fields.split(), request["Form"] == "checked", name == "side_input")
        (rows.withWatermark("dateTime", "4 seconds") if query.windowed else rows).createTempView(name)
    if query.staged:
        staged = spark.sql(query.staged)
        staged.writeStream.trigger(availableNow=True).start(scratch + "/staged", "parquet", checkpointLocation=scratch + "/staging").awaitTermination()
        spark.readStream.schema(staged.schema).parquet(scratch + "/staged").createTempView("staged")
    spark.sql(query.sql).writeStream.trigger(availableNow=True).start(
        format="memory" if request["Collect"] else "noop", outputMode="update" if query.updating else "append",
        queryName="result", checkpointLocation=scratch + "/checkpoint").awaitTermination()
    answer = Answer(time.perf_counter() - start)
    if request["Collect"]:
        answer.rows = spark.table("result").selectExpr("to_json(struct(*)) AS row").toArrow()["row"].to_pylist()
    return answer


def fetch(spark: SparkSession, request: Request) -> Answer:
    """Gives the sum of each column: of its numbers, or of the lengths of its texts."""
    start = time.perf_counter()
    table = spark.sql(request["Query"]).toArrow()
    answer = Answer(time.perf_counter() - start)
    for column in table.columns:
        values = column.to_pandas()
        answer.sums.append(int((values.str.len() if column.type == "string" else values).sum()))
    return answer


def main(address: str) -> None:
    for line in sys.stdin:
        request: Request = json.loads(line)
        spark = SparkSession.builder.remote(address).create()
        try:
            answer = (stream if request["Query"] in QUERIES else fetch)(spark, request)
            print(json.dumps(vars(answer)), flush=True)
        except Exception as error:  # The caller reports it, and goes on with the next query.
            print(json.dumps({"error": str(error)[:1000]}), flush=True)
        finally:
            spark.stop()


if __name__ == "__main__":
    main(sys.argv[1])
