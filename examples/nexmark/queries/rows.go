package queries

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// The queries that look at one bid at a time.

func passThrough(s Site) expr.Table {
	return s.bids().Select(auction, bidder, price, dateTime, extra)
}

var euros = price.Mul(lit.Decimal("0.908"))

func currencyConversion(s Site) expr.Table {
	return s.bids().Select(auction, bidder, euros.As("price"), dateTime, extra)
}

func selection(s Site) expr.Table {
	return s.bids().Filter(auction.Mod(lit.Int(123)).Eq(lit.Int(0))).Select(auction, price)
}

// bidLog is meant for files that are partitioned by dt and hm.
func bidLog(s Site) expr.Table {
	return passThrough(s).Mutate(dateTime.Format("%Y-%m-%d").As("dt"), dateTime.Format("%H:%M").As("hm"))
}

func calculation(s Site) expr.Table {
	hour := dateTime.Hour()
	timeOfDay := expr.
		When(hour.Between(lit.Int(8), lit.Int(18)), lit.String("dayTime")).
		When(hour.Between(lit.Int(7), lit.Int(19)), lit.String("otherTime")).
		Else(lit.String("nightTime"))
	countOfC := extra.Length().Sub(extra.Replace(lit.String("c"), lit.String("")).Length())

	return s.bids().
		Filter(euros.Gt(lit.Int(1_000_000)), euros.Lt(lit.Int(50_000_000))).
		Select(auction, bidder, euros.As("price"), timeOfDay.As("bidTimeType"), dateTime, extra, countOfC.As("c_counts"))
}

func channelIDs(s Site) expr.Table {
	channelID := col.String("channel_id")
	is := func(name string) expr.Bool { return channel.Lower().Eq(lit.String(name)) }
	known := expr.
		When(is("apple"), lit.String("0")).
		When(is("google"), lit.String("1")).
		When(is("facebook"), lit.String("2")).
		When(is("baidu"), lit.String("3"))

	return s.bids().
		Select(auction, bidder, price, channel, channelID.Set(known.Else(url.Extract(`(&|^)channel_id=([^&]*)`, 2)))).
		Filter(channelID.NotNull())
}

func urlDirectories(s Site) expr.Table {
	parts := url.Split("/")
	return s.bids().Select(auction, bidder, price, channel,
		parts.Index(lit.Int(3)).As("dir1"), parts.Index(lit.Int(4)).As("dir2"), parts.Index(lit.Int(5)).As("dir3"))
}
