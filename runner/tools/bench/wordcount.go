package main

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// wordcount counts the words in lines of text. A word's last output is its total, in decimal.
var wordcount = workload{
	name:       "wordcount",
	only:       []string{pipectl.name, streams.name, bare.name},
	input:      lines,
	shape:      dataShape{keys: 50_000, skew: 1},
	warmup:     300_000,
	records:    5_000_000,
	recordsFor: map[string]int{streams.name: 400_000},
	rekeys:     true,
	expect:     expectCounts,
	observe:    observeTotal,
}

func expectCounts(t checksum, in *kgo.Record) error {
	for word := range strings.FieldsSeq(string(in.Value)) {
		t[word]++
	}
	return nil
}

func observeTotal(t checksum, out *kgo.Record) (err error) {
	t[string(out.Key)], err = strconv.ParseUint(string(out.Value), 10, 64)
	return err
}

// lines makes keyless lines of ten words or, given a record size, of as many as reach it.
func lines(s dataShape) generator {
	var (
		random   = s.random()
		words    = vocabulary(random, s.keys)
		pickWord = s.keyPicker(random)
		minWords = 10
		n        int64
	)
	if s.recordSize > 0 {
		minWords = 1
	}
	return func() *kgo.Record {
		n++
		line := append(make([]byte, 0, max(s.recordSize+10, 96)), words[pickWord()]...)
		for i := 1; i < minWords || len(line) < s.recordSize; i++ {
			line = append(append(line, ' '), words[pickWord()]...)
		}
		return &kgo.Record{Value: line, Timestamp: eventTime(n)}
	}
}

// vocabulary makes n different words of two to nine letters.
func vocabulary(random *rand.Rand, n int) []string {
	words, seen := make([]string, 0, n), make(map[string]bool, n)
	for len(words) < n {
		letters := make([]byte, 2+random.IntN(8))
		for i := range letters {
			letters[i] = byte('a' + random.IntN(26))
		}
		if word := string(letters); !seen[word] {
			seen[word] = true
			words = append(words, word)
		}
	}
	return words
}
