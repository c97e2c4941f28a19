package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
)

// A dataset is a folder of Nexmark events as JSON Lines, with a subfolder for each kind.
type dataset string

// closingID marks the event that ends each file. It comes an hour late, so that
// every other window closes in a stream too.
const closingID = -1

func (d dataset) path(kind string) string { return filepath.Join(string(d), kind) }

func (d dataset) site() queries.Site {
	files := func(kind string) connectors.Files { return connectors.Files{Path: d.path(kind)} }
	labels := files("side_input")
	labels.Bounded = true
	return queries.Site{People: files("person"), Auctions: files("auction"), Bids: files("bid"), SideInput: labels}
}

// write deals the bids in turn into a file for each of Flink's readers, like
// the partitions of a topic. With more files, its watermark would drop rows.
func (d dataset) write(generator events.Generator) (err error) {
	var closers []func() error
	create := func(kind string, n int) *json.Encoder {
		errDir := os.MkdirAll(d.path(kind), 0o755)
		file, errFile := os.Create(filepath.Join(d.path(kind), strconv.Itoa(n)+".json"))
		err = errors.Join(err, errDir, errFile)
		buffer := bufio.NewWriterSize(file, 1<<20)
		// Without Sync, the first runs would pay for writing these pages back.
		closers = append(closers, buffer.Flush, file.Sync, file.Close)
		encoder := json.NewEncoder(buffer)
		encoder.SetEscapeHTML(false)
		return encoder
	}
	defer func() {
		for _, finish := range closers {
			err = errors.Join(err, finish())
		}
	}()
	people, auctions := create("person", 0), create("auction", 0)
	var bids [parallelism]*json.Encoder
	for i := range bids {
		bids[i] = create("bid", i)
	}

	labels := create("side_input", 0)
	for _, label := range queries.Labels(0, 10_000) {
		err = errors.Join(err, labels.Encode(label))
	}

	dealt := 0
	for event := range generator.All() {
		switch {
		case err != nil:
			return err
		case event.Person != nil:
			err = people.Encode(event.Person)
		case event.Auction != nil:
			err = auctions.Encode(event.Auction)
		default:
			err = bids[dealt%parallelism].Encode(event.Bid)
			dealt++
		}
	}

	end := events.Start.Add(time.Duration(generator.Count/generator.PerSecond)*time.Second + time.Hour)
	err = errors.Join(err,
		people.Encode(events.Person{ID: closingID, DateTime: end}),
		auctions.Encode(events.Auction{ID: closingID, Seller: closingID, DateTime: end, Expires: end}))
	for _, file := range bids {
		err = errors.Join(err, file.Encode(events.Bid{Auction: closingID, Bidder: closingID, DateTime: end}))
	}
	return err
}
