// Package events generates the auction site's events that the Nexmark queries read.
package events

import (
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// Person is someone who has registered.
type Person struct {
	ID           int64     `json:"id"`
	Name         string    `json:"name"`
	EmailAddress string    `json:"emailAddress"`
	CreditCard   string    `json:"creditCard"`
	City         string    `json:"city"`
	State        string    `json:"state"`
	DateTime     time.Time `json:"dateTime"`
	Extra        string    `json:"extra"`
}

// Auction is an item that has been put up for sale.
type Auction struct {
	ID          int64     `json:"id"`
	ItemName    string    `json:"itemName"`
	Description string    `json:"description"`
	InitialBid  int64     `json:"initialBid"`
	Reserve     int64     `json:"reserve"`
	DateTime    time.Time `json:"dateTime"`
	Expires     time.Time `json:"expires"`
	Seller      int64     `json:"seller"`
	Category    int64     `json:"category"`
	Extra       string    `json:"extra"`
}

// Bid is an offer in an auction.
type Bid struct {
	Auction  int64     `json:"auction"`
	Bidder   int64     `json:"bidder"`
	Price    int64     `json:"price"`
	Channel  string    `json:"channel"`
	URL      string    `json:"url"`
	DateTime time.Time `json:"dateTime"`
	Extra    string    `json:"extra"`
}

// Event is one of the three; the other two are nil.
type Event struct {
	Person  *Person
	Auction *Auction
	Bid     *Bid
}

// Disorder is the furthest that an event is behind one before it.
const Disorder = 2 * time.Second

// Start is the time of the first event. A short run still crosses midnight.
var Start = time.Date(2024, time.March, 1, 23, 59, 30, 0, time.UTC)

// Generator describes a run of events. The same one always gives the same events.
type Generator struct {
	Seed  uint64
	Count int
	// PerSecond is how many events happen in a second of event time.
	PerSecond int
	// Hot is the share of bids, from 0 to 1, that go to the auction in fashion.
	Hot float64
}

// Of each 50 events, as in Nexmark, one is a person, three are auctions and the rest are bids.
const (
	round            = 50
	auctionsPerRound = 3
	firstID          = 1000
	openAuctions     = 100
	activePeople     = 1000
)

// All yields the events in their order of arrival.
func (g Generator) All() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		s := site{Generator: g, random: rand.New(rand.NewPCG(g.Seed, 0))}
		for n := range g.Count {
			if !yield(s.next(n)) {
				return
			}
		}
	}
}

// Split returns the events of each kind.
func (g Generator) Split() (people []Person, auctions []Auction, bids []Bid) {
	for event := range g.All() {
		switch {
		case event.Person != nil:
			people = append(people, *event.Person)
		case event.Auction != nil:
			auctions = append(auctions, *event.Auction)
		default:
			bids = append(bids, *event.Bid)
		}
	}
	return people, auctions, bids
}

// site is the state of a run.
type site struct {
	Generator
	random           *rand.Rand
	people, auctions int64
}

func (s *site) next(n int) Event {
	at := Start.Add(time.Duration(n) * time.Second / time.Duration(s.PerSecond))
	if s.random.IntN(10) == 0 {
		at = at.Add(-time.Duration(s.random.Int64N(int64(Disorder))))
	}
	at = at.Truncate(time.Millisecond)
	switch {
	case n%round == 0:
		return Event{Person: s.person(at)}
	case n%round <= auctionsPerRound:
		return Event{Auction: s.auction(at)}
	default:
		return Event{Bid: s.bid(at)}
	}
}

func (s *site) person(at time.Time) *Person {
	s.people++
	return &Person{
		ID: firstID + s.people - 1, Name: s.word(5) + " " + s.word(7), EmailAddress: s.word(7) + "@example.com",
		CreditCard: strconv.FormatInt(1e15+s.random.Int64N(9e15), 10),
		City:       s.pick("Bend", "Boise", "Cheyenne", "Fresno", "Phoenix", "Seattle"), State: s.pick("OR", "ID", "WY", "CA", "AZ", "WA"),
		DateTime: at, Extra: s.word(100),
	}
}

func (s *site) auction(at time.Time) *Auction {
	s.auctions++
	// An auction lasts about as long as bids keep coming to it.
	lifetime := time.Second * openAuctions * round / auctionsPerRound / time.Duration(s.PerSecond)
	initial := s.price()
	return &Auction{
		ID: firstID + s.auctions - 1, ItemName: s.word(12), Description: s.word(60), InitialBid: initial, Reserve: initial + s.price(),
		DateTime: at, Expires: at.Add(time.Duration(s.random.Int64N(2 * int64(lifetime)))).Truncate(time.Millisecond),
		Seller: s.recent(s.people, activePeople), Category: 10 + s.random.Int64N(5), Extra: s.word(200),
	}
}

func (s *site) bid(at time.Time) *Bid {
	b := &Bid{
		Auction: s.recent(s.auctions, openAuctions), Bidder: s.recent(s.people, activePeople), Price: s.price(),
		Channel:  s.pick("Apple", "Google", "Facebook", "Baidu"),
		URL:      "https://example.com/" + s.word(4) + "/" + s.word(4) + "/" + s.word(4) + "/item.htm?query=1",
		DateTime: at, Extra: s.word(50),
	}
	if s.random.Float64() < s.Hot {
		b.Auction = firstID + (s.auctions-1)/openAuctions*openAuctions
	}
	if s.random.IntN(2) == 0 {
		id := strconv.Itoa(s.random.IntN(min(s.Count/round+1, 10_000)))
		if b.Channel = "channel-" + id; s.random.IntN(10) > 0 {
			b.URL += "&channel_id=" + id
		}
	}
	return b
}

// recent returns one of the last few of count ids.
func (s *site) recent(count, few int64) int64 {
	return firstID + count - 1 - s.random.Int64N(min(count, few))
}

// price is spread evenly over six orders of magnitude.
func (s *site) price() int64 { return int64(100 * math.Pow(10, 6*s.random.Float64())) }

func (s *site) pick(choices ...string) string { return choices[s.random.IntN(len(choices))] }

func (s *site) word(length int) string {
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = 'a' + byte(s.random.Uint32()%26)
	}
	return string(letters)
}
