package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr/types"
)

// reference computes each query's rows from its definition, in plain Go.
type reference struct {
	people   []events.Person
	auctions []events.Auction
	bids     []events.Bid
	labels   []queries.Label
	// watermark is the time up to which windows have closed.
	watermark time.Time
	rows      []string
}

// emit adds a row. Numbers are rounded as [cell] rounds an engine's.
func (r *reference) emit(values ...any) {
	cells := make([]string, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case time.Time:
			cells[i] = v.Format(types.TimeLayout)
		case string:
			cells[i] = v
		default:
			cells[i] = cell(fmt.Sprint(v))
		}
	}
	r.rows = append(r.rows, strings.Join(cells, "|"))
}

func cell(number string) string {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return number
	}
	return strconv.FormatFloat(f, 'g', 12, 64)
}

func groupBy[K comparable, V any](items []V, key func(V) K) map[K][]V {
	groups := map[K][]V{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func (r reference) result(query string) []string {
	r.eachBid(query)
	switch query {
	case "q3", "q20":
		r.joins(query)
	case "q4", "q6", "q9":
		r.winners(query)
	case "q5":
		r.hotItems()
	case "q7", "q8":
		r.tumbling(query)
	case "q11", "q12":
		r.sessions(query)
	case "q15", "q16", "q17":
		r.statistics(query)
	case "q18", "q19":
		r.ranks(query)
	}
	slices.Sort(r.rows)
	return r.rows
}

var channelInURL = regexp.MustCompile(`(&|^)channel_id=([^&]*)`)

func (r *reference) eachBid(query string) {
	for _, b := range r.bids {
		euros, hour := float64(b.Price*908)/1000, b.DateTime.Hour()
		known := slices.Index([]string{"apple", "google", "facebook", "baidu"}, strings.ToLower(b.Channel))
		label := slices.IndexFunc(r.labels, func(l queries.Label) bool { return l.Key == b.Auction%10_000 })
		switch {
		case query == "q0":
			r.emit(b.Auction, b.Bidder, b.Price, b.DateTime, b.Extra)
		case query == "q1":
			r.emit(b.Auction, b.Bidder, euros, b.DateTime, b.Extra)
		case query == "q2" && b.Auction%123 == 0:
			r.emit(b.Auction, b.Price)
		case query == "q10":
			r.emit(b.Auction, b.Bidder, b.Price, b.DateTime, b.Extra, b.DateTime.Format(time.DateOnly), b.DateTime.Format("15:04"))
		case query == "q13" && label >= 0:
			r.emit(b.Auction, b.Bidder, b.Price, b.DateTime, r.labels[label].Value)
		case query == "q14" && euros > 1e6 && euros < 5e7:
			kind := "otherTime"
			if hour >= 8 && hour <= 18 {
				kind = "dayTime"
			} else if hour <= 6 || hour >= 20 {
				kind = "nightTime"
			}
			r.emit(b.Auction, b.Bidder, euros, kind, b.DateTime, b.Extra, strings.Count(b.Extra, "c"))
		case query == "q21" && known >= 0:
			r.emit(b.Auction, b.Bidder, b.Price, b.Channel, strconv.Itoa(known))
		case query == "q21" && channelInURL.MatchString(b.URL):
			r.emit(b.Auction, b.Bidder, b.Price, b.Channel, channelInURL.FindStringSubmatch(b.URL)[2])
		case query == "q22":
			parts := strings.Split(b.URL, "/")
			r.emit(b.Auction, b.Bidder, b.Price, b.Channel, parts[3], parts[4], parts[5])
		}
	}
}

func (r *reference) joins(query string) {
	for _, a := range r.auctions {
		for _, p := range r.people {
			if query == "q3" && a.Category == 10 && a.Seller == p.ID && slices.Contains([]string{"OR", "ID", "CA"}, p.State) {
				r.emit(p.Name, p.City, p.State, a.ID)
			}
		}
		for _, b := range r.bids {
			if query == "q20" && a.Category == 10 && a.ID == b.Auction {
				r.emit(b.Auction, b.Bidder, b.Price, b.Channel, b.URL, b.DateTime, b.Extra,
					a.ItemName, a.Description, a.InitialBid, a.Reserve, a.DateTime, a.Expires, a.Seller, a.Category, a.Extra)
			}
		}
	}
}

type sale struct {
	item events.Auction
	bid  events.Bid
}

func meanPrice(sales []sale) (mean float64) {
	for _, s := range sales {
		mean += float64(s.bid.Price)
	}
	return mean / float64(len(sales))
}

func (r *reference) winners(query string) {
	var sales []sale
	for _, a := range r.auctions {
		valid := slices.DeleteFunc(slices.Clone(r.bids), func(b events.Bid) bool {
			return b.Auction != a.ID || b.DateTime.Before(a.DateTime) || b.DateTime.After(a.Expires)
		})
		if len(valid) > 0 {
			sales = append(sales, sale{a, slices.MinFunc(valid, func(x, y events.Bid) int {
				return cmp.Or(cmp.Compare(y.Price, x.Price), x.DateTime.Compare(y.DateTime))
			})})
		}
	}
	switch query {
	case "q4":
		for category, group := range groupBy(sales, func(s sale) int64 { return s.item.Category }) {
			r.emit(category, meanPrice(group))
		}
	case "q6":
		slices.SortStableFunc(sales, func(x, y sale) int { return x.bid.DateTime.Compare(y.bid.DateTime) })
		for seller, group := range groupBy(sales, func(s sale) int64 { return s.item.Seller }) {
			for i, s := range group {
				r.emit(s.item.ID, seller, meanPrice(group[max(0, i-10):i+1]))
			}
		}
	default:
		for _, s := range sales {
			a, b := s.item, s.bid
			r.emit(a.ID, a.ItemName, a.Description, a.InitialBid, a.Reserve, a.DateTime, a.Expires, a.Seller, a.Category, a.Extra,
				b.Auction, b.Bidder, b.Price, b.DateTime, b.Extra)
		}
	}
}

const period = 10 * time.Second

func (r *reference) closed(start time.Time) bool { return !start.Add(period).After(r.watermark) }

func (r *reference) hotItems() {
	const slide = 2 * time.Second
	counts := map[time.Time]map[int64]int{}
	for _, b := range r.bids {
		for start := b.DateTime.Truncate(slide); start.Add(period).After(b.DateTime); start = start.Add(-slide) {
			if counts[start] == nil {
				counts[start] = map[int64]int{}
			}
			counts[start][b.Auction]++
		}
	}
	for start, window := range counts {
		most := slices.Max(slices.Collect(maps.Values(window)))
		for auction, count := range window {
			if count == most && r.closed(start) {
				r.emit(auction, count)
			}
		}
	}
}

func (r *reference) tumbling(query string) {
	for start, window := range groupBy(r.bids, func(b events.Bid) time.Time { return b.DateTime.Truncate(period) }) {
		highest := slices.MaxFunc(window, func(x, y events.Bid) int { return cmp.Compare(x.Price, y.Price) }).Price
		for _, b := range window {
			if query == "q7" && b.Price == highest && r.closed(start) {
				r.emit(b.Auction, b.Price, b.Bidder, b.DateTime, b.Extra)
			}
		}
	}
	for _, p := range r.people {
		start := p.DateTime.Truncate(period)
		sells := slices.ContainsFunc(r.auctions, func(a events.Auction) bool { return a.Seller == p.ID && a.DateTime.Truncate(period).Equal(start) })
		if query == "q8" && sells && r.closed(start) {
			r.emit(p.ID, p.Name, start)
		}
	}
}

func (r *reference) sessions(query string) {
	for bidder, bids := range groupBy(r.bids, func(b events.Bid) int64 { return b.Bidder }) {
		if query == "q12" { // the clock decides the windows, so only each bidder's total is known
			r.emit(bidder, len(bids))
			continue
		}
		slices.SortFunc(bids, func(x, y events.Bid) int { return x.DateTime.Compare(y.DateTime) })
		first := 0
		for i, b := range bids {
			if i+1 == len(bids) || bids[i+1].DateTime.Sub(b.DateTime) > period {
				if r.closed(b.DateTime) {
					r.emit(bidder, i+1-first, bids[first].DateTime, b.DateTime.Add(period))
				}
				first = i + 1
			}
		}
	}
}

// byRank counts the different values of key in all bids, then in each rank of price.
func byRank(bids []events.Bid, key func(int, events.Bid) int64) (counts []any) {
	for _, rank := range [][2]int64{{0, 1 << 62}, {0, 1e4}, {1e4, 1e6}, {1e6, 1 << 62}} {
		seen := map[int64]bool{}
		for i, b := range bids {
			if b.Price >= rank[0] && b.Price < rank[1] {
				seen[key(i, b)] = true
			}
		}
		counts = append(counts, len(seen))
	}
	return counts
}

func (r *reference) statistics(query string) {
	type key struct {
		day, channel string
		auction      int64
	}
	groups := groupBy(r.bids, func(b events.Bid) key {
		day := b.DateTime.Format(time.DateOnly)
		return map[string]key{"q15": {day: day}, "q16": {day: day, channel: b.Channel}, "q17": {day: day, auction: b.Auction}}[query]
	})
	for k, bids := range groups {
		counts := byRank(bids, func(i int, _ events.Bid) int64 { return int64(i) })
		distinct := slices.Concat(
			byRank(bids, func(_ int, b events.Bid) int64 { return b.Bidder }),
			byRank(bids, func(_ int, b events.Bid) int64 { return b.Auction }))
		minute, least, most, sum := "", bids[0].Price, int64(0), int64(0)
		for _, b := range bids {
			minute, least, most, sum = max(minute, b.DateTime.Format("15:04")), min(least, b.Price), max(most, b.Price), sum+b.Price
		}
		switch query {
		case "q15":
			r.emit(slices.Concat([]any{k.day}, counts, distinct)...)
		case "q16":
			r.emit(slices.Concat([]any{k.channel, k.day, minute}, counts, distinct)...)
		default:
			r.emit(slices.Concat([]any{k.auction, k.day}, counts, []any{least, most, float64(sum) / float64(len(bids)), sum})...)
		}
	}
}

func (r *reference) ranks(query string) {
	if query == "q18" {
		for _, bids := range groupBy(r.bids, func(b events.Bid) [2]int64 { return [2]int64{b.Bidder, b.Auction} }) {
			b := slices.MaxFunc(bids, func(x, y events.Bid) int { return x.DateTime.Compare(y.DateTime) })
			r.emit(b.Auction, b.Bidder, b.Price, b.Channel, b.URL, b.DateTime, b.Extra)
		}
		return
	}
	for _, bids := range groupBy(r.bids, func(b events.Bid) int64 { return b.Auction }) {
		slices.SortFunc(bids, func(x, y events.Bid) int {
			return cmp.Or(cmp.Compare(y.Price, x.Price), cmp.Compare(x.Bidder, y.Bidder), cmp.Compare(x.Channel, y.Channel), cmp.Compare(x.URL, y.URL))
		})
		for i, b := range bids[:min(len(bids), 10)] {
			r.emit(b.Auction, b.Bidder, b.Price, b.Channel, b.URL, b.DateTime, b.Extra, i+1)
		}
	}
}
