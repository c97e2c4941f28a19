package main

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/queries"
)

// parallelism is Flink's. The benchmark is meant for a machine, or a taskset, of as many cores.
const parallelism = 2

// A tuning is a way to configure Flink for a query.
type tuning struct {
	name     string
	settings map[string]string
}

// tunings returns the configurations that are worth trying, of which the fastest counts.
// All keep state on the heap and take no checkpoints, which is Flink at its quickest.
func tunings(query queries.Query) []tuning {
	plain := map[string]string{
		"parallelism.default":   strconv.Itoa(parallelism),
		"pipeline.object-reuse": "true",
		"state.backend.type":    "hashmap",
		"restart-strategy.type": "none",
		"table.local-time-zone": "UTC",
	}
	if !query.Updating {
		return []tuning{{"plain", plain}}
	}
	batched := map[string]string{
		"table.exec.mini-batch.enabled":       "true",
		"table.exec.mini-batch.allow-latency": "2 s",
		"table.exec.mini-batch.size":          "50000",
		"table.optimizer.agg-phase-strategy":  "TWO_PHASE",
	}
	maps.Copy(batched, plain)
	return []tuning{{"plain", plain}, {"mini-batch", batched}}
}

const blackhole = "'connector' = 'blackhole'"

func changelogFiles(dir string) string {
	return "'connector' = 'filesystem', 'path' = " + quote("file://"+dir) +
		", 'format' = 'debezium-json', 'debezium-json.timestamp-format.standard' = 'ISO-8601'"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// A plainQuery is a Nexmark query as one would write it for Flink alone.
type plainQuery struct {
	sql string
	// arbitrary lists the columns that depend on how an engine breaks ties.
	arbitrary []string
}

// script returns the statements that run the query from a site into a sink with these options.
func (q plainQuery) script(site queries.Site, sink string) []string {
	source := func(name string, from connectors.Source, columns string) string {
		return fmt.Sprintf(backquote(`CREATE TABLE %s (%s, extra STRING, dateTime TIMESTAMP_LTZ(3),
				WATERMARK FOR dateTime AS dateTime - INTERVAL '%.0f' SECOND)
			WITH (%s, 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601')`),
			name, columns, queries.Delay.Seconds(), plainConnector(from))
	}
	return []string{
		source("person", site.People, "id BIGINT, name STRING, emailAddress STRING, creditCard STRING, city STRING, state STRING"),
		source("auction", site.Auctions, `id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT,
			expires TIMESTAMP_LTZ(3), seller BIGINT, category BIGINT`),
		source("bid", site.Bids, "auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING"),
		"CREATE TABLE sink WITH (" + sink + ") AS " + backquote(q.sql),
	}
}

var keyword = regexp.MustCompile(`\bdateTime\b`)

// backquote quotes the column whose name is a keyword, which a raw Go string cannot do.
func backquote(sql string) string { return keyword.ReplaceAllString(sql, "`$0`") }

// byRank is a count over all bids, then over those in each rank of price.
func byRank(what, count string) string {
	return fmt.Sprintf(`%[2]s AS total_%[1]s, %[2]s FILTER (WHERE price < 10000) AS rank1_%[1]s,
		%[2]s FILTER (WHERE price BETWEEN 10000 AND 999999) AS rank2_%[1]s, %[2]s FILTER (WHERE price >= 1000000) AS rank3_%[1]s`, what, count)
}

const (
	day       = "DATE_FORMAT(dateTime, 'yyyy-MM-dd')"
	bidsByDay = "(SELECT *, " + day + " AS `day` FROM bid)"
	validBids = "auction a JOIN bid b ON a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND a.expires"
)

func tumble(table string) string {
	return "TABLE(TUMBLE(TABLE " + table + ", DESCRIPTOR(dateTime), INTERVAL '10' SECOND))"
}

var activity = byRank("bids", "COUNT(*)") + ", " + byRank("bidders", "COUNT(DISTINCT bidder)") + ", " + byRank("auctions", "COUNT(DISTINCT auction)")

// unpaired says why a query has no plain form.
var unpaired = map[string]string{
	"q6":  "Flink has no frame over revised rows",
	"q12": "its result depends on the clock",
	"q13": "Flink cannot look up a file, and a regular join would keep every bid",
}

var plainQueries = map[string]plainQuery{
	"q0": {sql: "SELECT auction, bidder, price, dateTime, extra FROM bid"},
	"q1": {sql: "SELECT auction, bidder, price * 0.908 AS price, dateTime, extra FROM bid"},
	"q2": {sql: "SELECT auction, price FROM bid WHERE auction % 123 = 0"},
	"q3": {sql: `SELECT name, city, state, a.id FROM auction a JOIN person p ON seller = p.id
		WHERE category = 10 AND state IN ('OR', 'ID', 'CA')`},
	"q4": {sql: `SELECT category, AVG(CAST(highest AS DOUBLE)) AS average
		FROM (SELECT category, MAX(price) AS highest FROM ` + validBids + ` GROUP BY id, category) GROUP BY category`},
	"q5": {sql: `WITH counts AS (
			SELECT window_start, window_end, auction, COUNT(*) AS num
			FROM TABLE(HOP(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
			GROUP BY window_start, window_end, auction),
		peaks AS (SELECT window_start, window_end, MAX(num) AS most FROM counts GROUP BY window_start, window_end)
		SELECT auction, num FROM counts c JOIN peaks p ON c.window_start = p.window_start AND c.window_end = p.window_end AND num = most`},
	"q7": {sql: `WITH bids AS (SELECT * FROM ` + tumble("bid") + `),
		peaks AS (SELECT window_start, window_end, MAX(price) AS highest FROM bids GROUP BY window_start, window_end)
		SELECT auction, price, bidder, dateTime, extra
		FROM bids b JOIN peaks p ON b.window_start = p.window_start AND b.window_end = p.window_end AND price = highest`},
	"q8": {sql: `WITH joined AS (SELECT window_start, window_end, id, name FROM ` + tumble("person") + ` GROUP BY window_start, window_end, id, name),
		selling AS (SELECT window_start, window_end, seller FROM ` + tumble("auction") + ` GROUP BY window_start, window_end, seller)
		SELECT id, name, j.window_start AS starttime
		FROM joined j JOIN selling s ON j.window_start = s.window_start AND j.window_end = s.window_end AND id = seller`},
	// With the bid's time as a second sort key, and no mini-batch, Flink 2.2.1 does not retract a beaten bid.
	"q9": {sql: `SELECT id, itemName, description, initialBid, reserve, dateTime, expires, seller, category, extra,
			auction, bidder, price, bid_dateTime, bid_extra
		FROM (SELECT a.*, auction, bidder, price, b.dateTime AS bid_dateTime, b.extra AS bid_extra,
			ROW_NUMBER() OVER (PARTITION BY id ORDER BY price DESC) AS place FROM ` + validBids + `)
		WHERE place = 1`,
		arbitrary: []string{"bidder", "bid_dateTime", "bid_extra"}},
	"q10": {sql: "SELECT auction, bidder, price, dateTime, extra, " + day + " AS dt, DATE_FORMAT(dateTime, 'HH:mm') AS hm FROM bid"},
	"q11": {sql: `SELECT bidder, COUNT(*) AS bid_count, window_start AS starttime, window_end AS endtime
		FROM TABLE(SESSION(TABLE bid PARTITION BY bidder, DESCRIPTOR(dateTime), INTERVAL '10' SECOND))
		GROUP BY bidder, window_start, window_end`},
	"q14": {sql: `SELECT auction, bidder, price * 0.908 AS price,
			CASE WHEN HOUR(dateTime) BETWEEN 8 AND 18 THEN 'dayTime' WHEN HOUR(dateTime) BETWEEN 7 AND 19 THEN 'otherTime' ELSE 'nightTime' END AS bidTimeType,
			dateTime, extra, CHAR_LENGTH(extra) - CHAR_LENGTH(REPLACE(extra, 'c', '')) AS c_counts
		FROM bid WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000`},
	"q15": {sql: "SELECT `day`, " + activity + " FROM " + bidsByDay + " GROUP BY `day`"},
	"q16": {sql: "SELECT channel, `day`, MAX(DATE_FORMAT(dateTime, 'HH:mm')) AS `minute`, " + activity + " FROM " + bidsByDay + " GROUP BY channel, `day`"},
	"q17": {sql: "SELECT auction, `day`, " + byRank("bids", "COUNT(*)") + `, MIN(price) AS min_price, MAX(price) AS max_price,
		AVG(CAST(price AS DOUBLE)) AS avg_price, SUM(price) AS sum_price FROM ` + bidsByDay + " GROUP BY auction, `day`"},
	"q18": {sql: `SELECT auction, bidder, price, channel, url, dateTime, extra
		FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY dateTime DESC) AS place FROM bid) WHERE place = 1`,
		arbitrary: []string{"price", "channel", "url", "extra"}},
	"q19": {sql: `SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS rank_number FROM bid)
		WHERE rank_number <= 10`,
		arbitrary: []string{"bidder", "channel", "url", "dateTime", "extra"}},
	"q20": {sql: `SELECT auction, bidder, price, channel, url, b.dateTime AS bid_dateTime, b.extra AS bid_extra,
			itemName, description, initialBid, reserve, a.dateTime, expires, seller, category, a.extra
		FROM bid b JOIN auction a ON auction = id WHERE category = 10`},
	"q21": {sql: `SELECT * FROM (SELECT auction, bidder, price, channel,
			CASE LOWER(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
				ELSE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) END AS channel_id FROM bid)
		WHERE channel_id IS NOT NULL`},
	"q22": {sql: `SELECT auction, bidder, price, channel,
		SPLIT_INDEX(url, '/', 3) AS dir1, SPLIT_INDEX(url, '/', 4) AS dir2, SPLIT_INDEX(url, '/', 5) AS dir3 FROM bid`},
}
