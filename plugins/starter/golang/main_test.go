package main

import (
	"testing"

	"github.com/pipectl/pipectl/plugins"
)

func TestUpper(t *testing.T) {
	got, err := upper(t.Context(), &plugins.Record{Value: []byte("hi")})
	if err != nil || len(got) != 1 {
		t.Fatalf("got %d records and the error %v, want one record", len(got), err)
	}
	if value := string(got[0].Value); value != "HI" {
		t.Errorf("got %q, want HI", value)
	}
}
