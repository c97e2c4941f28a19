package queries

import (
	"slices"
	"strconv"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// The queries whose results change with each bid.

var (
	day = dateTime.Format("%Y-%m-%d").As("day")

	priceRanks = []expr.Bool{
		price.Lt(lit.Int(10_000)),
		price.Between(lit.Int(10_000), lit.Int(999_999)),
		price.Ge(lit.Int(1_000_000)),
	}
)

// byRank gives a count over all bids, then over those in each rank of price.
func byRank(what string, count expr.Num) []expr.Output {
	outputs := []expr.Output{count.As("total_" + what)}
	for i, rank := range priceRanks {
		outputs = append(outputs, count.Where(rank).As("rank"+strconv.Itoa(i+1)+"_"+what))
	}
	return outputs
}

func activity() []expr.Output {
	return slices.Concat(byRank("bids", expr.Count()), byRank("bidders", bidder.CountDistinct()), byRank("auctions", auction.CountDistinct()))
}

func dailyStatistics(s Site) expr.Table { return s.bids().GroupBy(day).Agg(activity()...) }

func channelStatistics(s Site) expr.Table {
	minute := dateTime.Format("%H:%M").Max().As("minute")
	return s.bids().GroupBy(channel, day).Agg(append([]expr.Output{minute}, activity()...)...)
}

func auctionStatistics(s Site) expr.Table {
	return s.bids().GroupBy(auction, day).Agg(append(byRank("bids", expr.Count()),
		price.Min().As("min_price"), price.Max().As("max_price"), price.Mean().As("avg_price"), price.Sum().As("sum_price"))...)
}

func lastBids(s Site) expr.Table { return s.bids().GroupBy(bidder, auction).KeepLast(dateTime) }

func topBids(s Site) expr.Table {
	return s.bids().GroupBy(auction).TopRanked(col.Int64("rank_number"), 10, price.Desc())
}
