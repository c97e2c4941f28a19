package queries

import (
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

// The queries over windows.

const period = 10 * time.Second

func sameWindow(a, b expr.Table) expr.Bool { return expr.WindowStart.Of(a).Eq(expr.WindowStart.Of(b)) }

func hotItems(s Site) expr.Table {
	num, most := col.Int64("num"), col.Int64("most")
	counts := s.bids().Hop(dateTime, period, 2*time.Second).GroupBy(auction).Agg(num.Set(expr.Count()))
	peaks := counts.GroupBy(expr.WindowStart).Agg(most.Set(num.Max()))
	return counts.Join(peaks, sameWindow(counts, peaks), num.Eq(most)).Select(auction, num)
}

func highestBids(s Site) expr.Table {
	highest := col.Int64("highest")
	windows := s.bids().Tumble(dateTime, period)
	bids, peaks := windows.Table(), windows.Agg(highest.Set(price.Max()))
	return bids.Join(peaks, sameWindow(bids, peaks), price.Eq(highest)).Select(auction, price, bidder, dateTime, extra)
}

func newSellers(s Site) expr.Table {
	joined := s.people().Tumble(dateTime, period).GroupBy(id, name).Agg()
	selling := s.auctions().Tumble(dateTime, period).GroupBy(seller).Agg()
	return joined.Join(selling, sameWindow(joined, selling), id.Eq(seller)).Select(id, name, expr.WindowStart.As("starttime"))
}

func bidCounts(windows expr.Table) expr.Table {
	return windows.Select(bidder, bidCount, expr.WindowStart.As("starttime"), expr.WindowEnd.As("endtime"))
}

var bidCount = col.Int64("bid_count")

func userSessions(s Site) expr.Table {
	return bidCounts(s.bids().Session(dateTime, period).GroupBy(bidder).Agg(bidCount.Set(expr.Count())))
}

func bidsByClock(s Site) expr.Table {
	read := col.Time("p_time")
	return bidCounts(s.bids().ProcessingTime(read).Tumble(read, period).GroupBy(bidder).Agg(bidCount.Set(expr.Count())))
}
