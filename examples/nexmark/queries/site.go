// Package queries holds q0 to q22 of the Nexmark benchmark, each written once
// for every backend. The nexmark/nexmark project defines what they compute.
package queries

import (
	"slices"
	"strconv"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

// The events' columns that the queries name.
var (
	id       = col.Int64("id")
	dateTime = col.Time("dateTime")
	extra    = col.String("extra")

	name  = col.String("name")
	city  = col.String("city")
	state = col.String("state")

	expires  = col.Time("expires")
	seller   = col.Int64("seller")
	category = col.Int64("category")

	auction = col.Int64("auction")
	bidder  = col.Int64("bidder")
	price   = col.Int64("price")
	channel = col.String("channel")
	url     = col.String("url")
)

// Delay is how long the queries wait for an event that is out of order.
const Delay = 4 * time.Second

// Site says where the events come from. A config profile can rebind each as
// the source "person", "auction", "bid" or "side_input".
type Site struct {
	People, Auctions, Bids connectors.Source
	// SideInput is the bounded table of [Label] that q13 looks up.
	SideInput connectors.Source
}

// Label is a row of the side input.
type Label struct {
	Key   int64  `json:"key"`
	Value string `json:"value"`
}

// Labels returns a label for each key from first up to end.
func Labels(first, end int64) []Label {
	var labels []Label
	for key := first; key < end; key++ {
		labels = append(labels, Label{key, "label-" + strconv.FormatInt(key, 10)})
	}
	return labels
}

func (s Site) people() expr.Table {
	return expr.CreateSourceOf[events.Person]("person", s.People).Watermark(dateTime, Delay)
}

func (s Site) auctions() expr.Table {
	return expr.CreateSourceOf[events.Auction]("auction", s.Auctions).Watermark(dateTime, Delay)
}

func (s Site) bids() expr.Table {
	return expr.CreateSourceOf[events.Bid]("bid", s.Bids).Watermark(dateTime, Delay)
}

// Query is one of the benchmark's queries.
type Query struct {
	Name, Title string
	// Updating is set where the result revises its rows, and so needs an upsert sink.
	Updating bool
	Table    func(Site) expr.Table
}

// All lists the queries in order.
var All = []Query{
	{"q0", "pass through", false, passThrough},
	{"q1", "currency conversion", false, currencyConversion},
	{"q2", "selection", false, selection},
	{"q3", "local item suggestion", false, localItems},
	{"q4", "average price for a category", true, categoryAverages},
	{"q5", "hot items", false, hotItems},
	{"q6", "average selling price by seller", true, sellerAverages},
	{"q7", "highest bid", false, highestBids},
	{"q8", "new users who sell", false, newSellers},
	{"q9", "winning bids", true, winningBids},
	{"q10", "log to the file system", false, bidLog},
	{"q11", "user sessions", false, userSessions},
	{"q12", "processing time windows", false, bidsByClock},
	{"q13", "bounded side input join", false, labelledBids},
	{"q14", "calculation", false, calculation},
	{"q15", "bidding statistics", true, dailyStatistics},
	{"q16", "channel statistics", true, channelStatistics},
	{"q17", "auction statistics", true, auctionStatistics},
	{"q18", "last bid", true, lastBids},
	{"q19", "top ten bids of an auction", true, topBids},
	{"q20", "bids with their auction", false, bidsWithAuction},
	{"q21", "channel id", false, channelIDs},
	{"q22", "URL directories", false, urlDirectories},
}

// Find returns the query with a name such as "q5".
func Find(name string) (Query, bool) {
	i := slices.IndexFunc(All, func(q Query) bool { return q.Name == name })
	if i < 0 {
		return Query{}, false
	}
	return All[i], true
}

// Job returns the job that writes the query's result to the sink "result".
func (q Query) Job(site Site, sink connectors.Sink) expr.Job {
	return expr.NewJob("nexmark_"+q.Name, expr.CreateSink("result", q.Table(site), sink))
}
