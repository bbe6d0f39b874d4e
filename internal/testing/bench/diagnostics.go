package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// mostPerMB is the own CPU, in seconds, that a megabyte of one diagnostic may cost in each trial that prints it.
const mostPerMB = 0.2

// shape is one sort of long output, which is made of pieces.
type shape struct {
	name  string
	piece func(r *rand.Rand) string
	// wrap makes the core's output of the pieces. Without it, they are the detail of one error.
	wrap func(pieces string) string
}

var shapes = []shape{
	{name: "one line", piece: func(r *rand.Rand) string {
		return "the server " + spelt(r.Int()%1e5) + " would not take the value, and "
	}},
	{name: "short lines", piece: func(r *rand.Rand) string { return fmt.Sprintf("- step %d\n", r.Int()%1e3) }},
	{name: "JSON", piece: func(r *rand.Rand) string {
		return fmt.Sprintf(`{"name":"%s","subnet_id":"subnet-%x","tags":[{"Key":"team","Value":"web"}],"size":%d},`, spelt(r.Int()%1e5), r.Uint32(), r.Int()%1e3)
	}},
	{name: "base64", piece: func(r *rand.Rand) string { return randomBase64(r, 57) + "\n" }},
	{name: "ids and paths", piece: func(r *rand.Rand) string {
		return fmt.Sprintf("arn:aws:iam::%012d:role/app_%d (i-%x) at /var/lib/app/%x.json 10.0.%d.1\n", r.Int()%1e12, r.Int()%100, r.Uint64(), r.Uint32(), r.Int()%256)
	}},
	{name: "secrets", piece: func(r *rand.Rand) string {
		return fmt.Sprintf("password=%s for https://app:%x@db.example.com/?token=%s\n", randomBase64(r, 12), r.Uint32(), randomBase64(r, 24))
	}},
	{name: "passwords in one word", piece: func(*rand.Rand) string { return "Password=" }},
	{name: "PEM headers", piece: func(*rand.Rand) string { return "-----BEGIN KEY----- " }},
	{name: "not ASCII", piece: func(r *rand.Rand) string {
		return fmt.Sprintf("значение %d не принято, 値が無効です %c ", r.Int()%1e3, 0x4e00+r.Int()%5e3)
	}},
	{
		name: "panic",
		piece: func(r *rand.Rand) string {
			return fmt.Sprintf("goroutine %d [select]:\nmain.serve(0x%x)\n\t/src/server.go:%d +0x1f\n\n", r.Int()%1e4, r.Uint32(), r.Int()%1e3)
		},
		wrap: func(stack string) string {
			return "Stack trace from the terraform-provider-acme plugin:\n\npanic: boom\n\n" + stack
		},
	},
}

// manyErrors has thousands of short ones, no two of which read the same.
var manyErrors = shape{
	piece: func(r *rand.Rand) string {
		return errorLine("acme_server."+spelt(r.Int()%1e5), fmt.Sprintf(`the value "%x" is not one that a server of this size can take`, r.Uint32()))
	},
	wrap: strings.Clone,
}

func randomBase64(r *rand.Rand, size int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(r.Int())
	}
	return base64.StdEncoding.EncodeToString(data)
}

func (s shape) output(size int) string {
	var pieces strings.Builder
	for r := rand.New(rand.NewPCG(1, 2)); pieces.Len() < size; {
		pieces.WriteString(s.piece(r))
	}
	if s.wrap != nil {
		return s.wrap(pieces.String())
	}
	return errorLine("acme_server.web", pieces.String())
}

// diagnostics measures what a search costs more when its bad release prints much, than when it prints one short error.
func diagnostics(t *testing.T) {
	on := newStandIn(t, 2)
	search := func(output string) (seconds, printedMB float64) {
		on.failWith(1, output)
		c, result := on.run("bisect", "--good", minor(0), "--bad", minor(1))
		if _, found := result.Regression(); !found {
			t.Fatalf("the search finds no regression: %s", result.Reason)
		}
		for _, tried := range result.Trials {
			if len(tried.Findings) > 0 {
				printedMB += float64(len(output)) / 1e6
			}
		}
		return c.ownCPU.Seconds(), printedMB
	}
	least, _ := search(errorLine("acme_server.web", "it failed"))
	perMB := func(s shape, size int) float64 {
		seconds, printedMB := search(s.output(size))
		return (seconds - least) / printedMB
	}
	for _, s := range shapes {
		small, large := perMB(s, 1e6), perMB(s, 4e6)
		fmt.Printf("%-14s %s: own CPU for each MB in each trial %.2f s at 1 MB, %.2f s at 4 MB\n", "diagnostics", s.name, small, large)
		if max(small, large) > mostPerMB {
			t.Errorf("%s: a MB may cost %.1f s", s.name, mostPerMB)
		}
	}
	few, many := perMB(manyErrors, 250e3), perMB(manyErrors, 1e6)
	fmt.Printf("%-14s many errors: own CPU for each MB in each trial %.2f s at 0.25 MB, %.2f s at 1 MB\n", "diagnostics", few, many)
	if 4*many/few > fourfoldCost {
		t.Errorf("four times the errors may cost %d times as much", fourfoldCost)
	}
}

// fourfoldCost is how much more four times the failures may cost.
const fourfoldCost = 6

// sweep measures a sweep of 10 releases, of which each but the first fails in ways of its own.
func sweep(t *testing.T) {
	const releases = 10
	on := newStandIn(t, releases)
	seconds := func(failures int, address func(n int) string) float64 {
		for release := 1; release < releases; release++ {
			var lines strings.Builder
			for n := release - 1; n < failures; n += releases - 1 {
				lines.WriteString(errorLine(address(n), "the setting "+spelt(n)+" is not one that it takes"))
			}
			on.failWith(release, lines.String())
		}
		c, result := on.run("sweep")
		if _, found := result.Regression(); !found {
			t.Fatalf("the sweep finds no regression: %s", result.Reason)
		}
		return c.ownCPU.Seconds()
	}
	compare := func(name string, address func(n int) string) {
		few, many := seconds(100, address), seconds(400, address)
		fmt.Printf("%-14s %s: own CPU %.2f s for 100 failures, %.2f s for 400: %.1fx\n", "sweep", name, few, many, many/few)
		if many/few > fourfoldCost {
			t.Errorf("%s: four times the failures may cost %d times as much", name, fourfoldCost)
		}
	}
	compare("a resource each", func(n int) string { return "acme_server." + spelt(n) })
	compare("one resource", func(n int) string { return fmt.Sprintf("acme_server.web[%d]", n) })
}
