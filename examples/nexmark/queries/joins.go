package queries

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// The queries that join, with no window.

var (
	bidTime  = col.Time("bid_dateTime")
	bidExtra = col.String("bid_extra")
)

func localItems(s Site) expr.Table {
	items := s.auctions().Filter(category.Eq(lit.Int(10)))
	locals := s.people().Filter(state.In("OR", "ID", "CA"))
	return items.Join(locals, seller.Eq(id.Of(locals))).Select(name, city, state, id.Of(items))
}

// renamedBids has no column name in common with an auction.
func (s Site) renamedBids() expr.Table {
	return s.bids().Rename(dateTime, bidTime.Field().Name).Rename(extra, bidExtra.Field().Name)
}

// validBids is each auction with each bid that came while it was open.
func (s Site) validBids() expr.Table {
	return s.auctions().Join(s.renamedBids(), id.Eq(auction), bidTime.Between(dateTime, expires))
}

func categoryAverages(s Site) expr.Table {
	final := col.Int64("final")
	return s.validBids().
		GroupBy(id, category).Agg(final.Set(price.Max())).
		GroupBy(category).Agg(final.Mean().As("average"))
}

// sellerAverages also gives the auction's id, which is the result's key.
func sellerAverages(s Site) expr.Table {
	lastEleven := expr.PartitionBy(seller).OrderBy(bidTime.Asc()).Rows(10, 0)
	return s.validBids().
		Select(id, seller, price, bidTime).
		GroupBy(id).Top(1, price.Desc(), bidTime.Asc()).
		Select(id, seller, price.Mean().Over(lastEleven).As("average"))
}

func winningBids(s Site) expr.Table {
	return s.validBids().Drop(channel, url).GroupBy(id).Top(1, price.Desc(), bidTime.Asc())
}

func labelledBids(s Site) expr.Table {
	key, value := col.Int64("key"), col.String("value")
	labels := expr.CreateSourceOf[Label]("side_input", s.SideInput)
	return s.bids().Join(labels, auction.Mod(lit.Int(10_000)).Eq(key)).Select(auction, bidder, price, dateTime, value)
}

func bidsWithAuction(s Site) expr.Table {
	return s.renamedBids().Join(s.auctions().Filter(category.Eq(lit.Int(10))), auction.Eq(id)).Drop(id)
}
