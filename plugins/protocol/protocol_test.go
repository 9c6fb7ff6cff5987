package protocol

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

type row struct {
	key, value []byte
	format     string
	headers    [][]byte
}

func responseOf(rows []row) *HandleResponse {
	records := NewRecords()
	for _, r := range rows {
		records.Append(r.key, r.value, "", r.format, 0)
		for _, value := range r.headers {
			records.AppendHeader("name", value)
		}
	}
	return &HandleResponse{Results: []int32{int32(len(rows))}, Records: records}
}

func rowsOf(r *Records) (rows []row) {
	keys, values, headers := r.GetKeys().Bytes(), r.GetValues().Bytes(), r.GetHeaderValues().Bytes()
	names := r.GetHeaderNames().Strings()
	for i := range r.Len() {
		next := row{key: keys.Next(), value: values.Next(), format: r.KeyFormats.At(i) + r.ValueFormats.At(i)}
		for range r.HeaderCount(i) {
			names.Next()
			next.headers = append(next.headers, headers.Next())
		}
		rows = append(rows, next)
	}
	return rows
}

func TestRowsSurviveTheWire(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		longest, formats := []int{1, 4, 300}[random.IntN(3)], 1+random.IntN(2*recentNames)
		field := func() []byte {
			if random.IntN(4) == 0 {
				return nil
			}
			return bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(longest))
		}
		var rows []row
		for range random.IntN(80) {
			next := row{key: field(), value: field(), format: fmt.Sprint(random.IntN(formats))}
			for range random.IntN(3) {
				next.headers = append(next.headers, field())
			}
			rows = append(rows, next)
		}

		wire, err := Codec{}.Marshal(responseOf(rows))
		got := &HandleResponse{}
		if err == nil {
			err = Codec{}.Unmarshal(wire, got)
		}
		if wire.Free(); err != nil || got.Check(1) != nil || !reflect.DeepEqual(rowsOf(got.Records), rows) {
			t.Fatalf("%v came back as %v (%v)", rows, got, err)
		}
	}
}

func TestAppendingToARowLeavesTheNextAlone(t *testing.T) {
	cursor := (&Column{Data: []byte("ab"), Lengths: []int32{1, 1}}).Bytes()
	if first, second := append(cursor.Next(), '!'), cursor.Next(); string(first) != "a!" || string(second) != "b" {
		t.Fatalf("got %q and %q", first, second)
	}
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for expected, spoil := range map[string]func(*HandleResponse){
		"0 results for 2":          func(r *HandleResponse) { r.Results = nil },
		"3 results for 2":          func(r *HandleResponse) { r.Results = []int32{1, 0, 0} },
		"invalid value -3":         func(r *HandleResponse) { r.Results[0] = -3 },
		"more results follow":      func(r *HandleResponse) { r.Results = []int32{ResultRetry, 1} },
		"errors: got 0 rows":       func(r *HandleResponse) { r.Results = []int32{ResultFailed, 1} },
		"keys: got 0 rows":         func(r *HandleResponse) { r.Records = nil },
		"values: the lengths":      func(r *HandleResponse) { r.Records.Values.Lengths[0]++ },
		"value_formats: an ind":    func(r *HandleResponse) { r.Records.ValueFormats.Indexes = []uint32{1} },
		"timestamps: got 0 rows":   func(r *HandleResponse) { r.Records.Timestamps = nil },
		"header_names: got 0 rows": func(r *HandleResponse) { r.Records.HeaderCounts[0]++ },
	} {
		response := responseOf([]row{{value: []byte("v")}})
		spoil(response)
		if err := response.Check(2); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

// FuzzResponse contains the codec to the library's decoder, and reads all that Check lets through.
func FuzzResponse(f *testing.F) {
	for _, size := range []int{1, minSharedSize} {
		wire, err := proto.Marshal(responseOf([]row{{value: make([]byte, size), format: "a"}, {headers: [][]byte{nil}}}))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(wire)
		f.Add(append(wire, wire...))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		got, expected := &HandleResponse{}, &HandleResponse{}
		err, wantErr := Codec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(wire)}, got), proto.Unmarshal(wire, expected)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, expected) {
			t.Fatalf("got %v (%v), expected %v (%v)", got, err, expected, wantErr)
		}
		if err == nil && got.Check(4) == nil {
			rowsOf(got.Records)
		}
	})
}
