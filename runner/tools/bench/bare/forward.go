package main

import "github.com/twmb/franz-go/pkg/kgo"

// forward produces the very record that it fetched.
type forward struct{}

func (forward) process(r *kgo.Record, emit func(*kgo.Record)) error {
	emit(r)
	return nil
}

func (forward) flush(func(*kgo.Record)) {}
