package file

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// crashCases has values, and the header and the records that they become.
var crashCases = map[string]struct{ values, units []string }{
	"a.csv": {
		[]string{`{"id":1,"a\nb":"x\n2,y"}`, `{"id":2,"a\nb":"\"\n"}`, `{"id":3,"a\nb":123456}`},
		[]string{"id,\"a\nb\"\n", "1,\"x\n2,y\"\n", "2,\"\"\"\n\"\n", "3,123456\n"},
	},
	"plain.csv": {[]string{`{"n":1}`, `{"n":1234}`, `{"n":56}`}, []string{"n\n", "1\n", "1234\n", "56\n"}},
	"a.jsonl":   {[]string{`{"n":1}`, `{"n":22}`, `{"n":3}`}, []string{"{\"n\":1}\n", "{\"n\":22}\n", "{\"n\":3}\n"}},
	"a.txt":     {[]string{"one", "two\nlines", "três"}, []string{"one\n", "two\nlines\n", "três\n"}},
}

// crashAfter runs operation until byteCount bytes are written, and then unwinds it with no error handling.
func crashAfter(t *testing.T, byteCount int, operation func()) {
	type crash struct{}
	defer interceptWrites(t, func(file *os.File, data []byte) (int, error) {
		n, err := file.Write(data[:min(byteCount, len(data))])
		if byteCount -= len(data); byteCount <= 0 {
			panic(crash{})
		}
		return n, err
	})()
	defer func() {
		if cause := recover(); cause != (crash{}) {
			t.Fatalf("expected the injected crash, got %v", cause)
		}
	}()
	operation()
}

func expectWholeUnits(f fixture, name string, units []string) {
	f.Helper()
	content := f.read(name)
	for count := range len(units) + 1 {
		if content == strings.Join(units[:count], "") {
			return
		}
	}
	f.Errorf("%s has a torn record: %q", name, content)
}

func TestCrashAtEveryByteLeavesWholeRecords(t *testing.T) {
	for name, c := range crashCases {
		complete, recordUnits := strings.Join(c.units, ""), c.units[len(c.units)-len(c.values):]
		for byteCount := range len(complete) + 1 {
			f, template, path := newFixture(t), "{{ key }}/"+name, "de/"+name
			crashed := newTestPool(f, template, false)
			crashAfter(t, byteCount, func() {
				crashed.appendValues(path, c.values[0])
				f.requireNoError(crashed.flush())
				crashed.writeValues(path, c.values[1:]...)
			})
			crashed.kill()

			restarted := newTestPool(f, template, false)
			if byteCount%2 == 0 { // either the cleanup or the first write may come first
				restarted.pattern.cleanUpAfterCrash(false)
				expectWholeUnits(f, path, c.units)
			}
			restarted.appendValues(path, c.values...)
			f.requireNoError(restarted.close(true))

			kept, hasReplay := strings.CutSuffix(f.read(path), strings.Join(recordUnits, ""))
			committed := strings.Join(c.units[:len(c.units)-len(c.values)+1], "")
			header := strings.TrimSuffix(committed, recordUnits[0])
			if !hasReplay || !strings.HasPrefix(kept, header) || byteCount > len(committed) && !strings.HasPrefix(kept, committed) {
				t.Errorf("%s, crash after %d bytes: got %q", name, byteCount, f.read(path))
			}
			f.write("kept", kept)
			expectWholeUnits(f, "kept", c.units)
			f.expectEntries("de", name)
			if hasIntent(f.join(path)) {
				t.Errorf("%s keeps its write intent after a clean stop", name)
			}
		}
	}
}

func TestShortWriteAtEveryByteIsUndone(t *testing.T) {
	const input = `{"id":1,"note":"a\nb"}` + "\n" + `{"id":2,"note":123456}`
	units := []string{"id,note\n", "1,\"a\nb\"\n", "2,123456\n"}
	for limit := range int64(len(strings.Join(units, ""))) {
		f := newFixture(t)
		f.write("in.jsonl", input)
		interceptWrites(t, func(file *os.File, data []byte) (int, error) {
			if free := limit - statStream(file).Size(); free < int64(len(data)) {
				n, _ := file.Write(data[:free])
				return n, syscall.ENOSPC
			}
			return file.Write(data)
		})
		err := f.run("sources: [file: {paths: in.jsonl}]\nsinks: [file: {path: out.csv}]", io.Discard)
		if strings.Count(fmt.Sprint(err), syscall.ENOSPC.Error()) != 1 {
			t.Errorf("limit %d: got %v", limit, err)
		}
		expectWholeUnits(f, "out.csv", units)
	}
}

func TestPowerLossAtEveryByteLeavesWholeRecords(t *testing.T) {
	c := crashCases["a.csv"]
	for size := range int64(len(strings.Join(c.units, ""))) {
		f := newFixture(t)
		pool := newTestPool(f, "a.csv", false)
		for _, value := range c.values {
			pool.writeValues("a.csv", value)
		}
		modTime := statStream(pool.open[f.join("a.csv")].file.File).ModTime()
		pool.kill()
		f.requireNoError(os.Truncate(f.join("a.csv"), size))
		f.requireNoError(os.Chtimes(f.join("a.csv"), modTime, modTime))
		pool.pattern.cleanUpAfterCrash(false)
		expectWholeUnits(f, "a.csv", c.units)
	}
}

func TestUnterminatedLineOfAUserIsKept(t *testing.T) {
	const users = "id,amount\n7,12"
	for name, prepare := range map[string]func(f fixture, earlier testPool){
		"no earlier run": func(f fixture, _ testPool) { f.write("a.csv", users) },
		"edited after a clean stop": func(f fixture, earlier testPool) {
			earlier.writeValues("a.csv", `{"id":7,"amount":123456}`)
			f.requireNoError(earlier.close(true))
			f.write("a.csv", users)
		},
		"edited after a crash before the commit": func(f fixture, earlier testPool) {
			earlier.writeValues("a.csv", `{"id":7,"amount":123456}`)
			earlier.kill()
			f.write("a.csv", users)
			f.requireNoError(os.Chtimes(f.join("a.csv"), time.Time{}, time.Now().Add(time.Second)))
		},
		"appended after a crash before the first byte": func(f fixture, earlier testPool) {
			earlier.appendValues("a.csv", `{"id":1,"amount":123456}`)
			crashAfter(t, 0, func() { _ = earlier.flush() })
			earlier.kill()
			f.write("a.csv", users)
		},
		"crash in a later write": func(f fixture, earlier testPool) {
			f.write("a.csv", users)
			crashAfter(t, 4, func() { earlier.writeValues("a.csv", `{"id":1,"amount":123456}`) })
			earlier.kill()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			prepare(f, newTestPool(f, "a.csv", false))
			f.write("in.jsonl", `{"id":8,"amount":9}`)
			f.requireNoError(f.run("sources: [file: {paths: in.jsonl}]\nsinks: [file: {path: a.csv}]", io.Discard))
			f.expect("a.csv", users+"\n8,9\n")
		})
	}
}

func TestTableThatEndsInsideQuotesIsRejected(t *testing.T) {
	f := newFixture(t)
	f.write("in.jsonl", `{"id":2}`)
	f.write("a.csv", "id,note\n1,\"a\nb")
	err := f.run("sources: [file: {paths: in.jsonl}]\nsinks: [file: {path: a.csv}]", io.Discard)
	if !strings.Contains(fmt.Sprint(err), "ends inside a quoted cell") {
		t.Errorf("got %v", err)
	}
}

func TestSurvivorRemovesOnlyTheTornWriteOfItsPeer(t *testing.T) {
	f := newFixture(t)
	survivor, peer := newTestPool(f, "a.csv", false), newTestPool(f, "a.csv", false)
	peer.writeValues("a.csv", `{"n":1}`)
	survivor.writeValues("a.csv", `{"n":2}`)
	crashAfter(t, 2, func() { peer.writeValues("a.csv", `{"n":3333}`) })
	peer.kill()
	survivor.writeValues("a.csv", `{"n":4}`)
	f.requireNoError(survivor.close(true))
	f.expect("a.csv", "n\n1\n2\n4\n")
}

func TestWriteInProgressIsNotTakenForTorn(t *testing.T) {
	const recordCount = 200
	f := newFixture(t)
	interceptWrites(t, func(file *os.File, data []byte) (int, error) {
		for i := range data {
			if _, err := file.Write(data[i : i+1]); err != nil {
				return i, err
			}
		}
		return len(data), nil
	})
	var writers sync.WaitGroup
	var expected []string
	for _, line := range []string{"aaaaaaaa", "bbbbbb"} {
		expected = append(expected, slices.Repeat([]string{line}, recordCount)...)
		writers.Go(func() {
			pool := newTestPool(f, "out", false)
			for range recordCount {
				pool.writeValues("out", line)
			}
			f.requireNoError(pool.close(true))
		})
	}
	writers.Wait()
	if actual := slices.Sorted(slices.Values(strings.Fields(f.read("out")))); !slices.Equal(actual, expected) {
		t.Errorf("got %q", actual)
	}
}

func TestSidecarRepairsWithoutExtendedAttributes(t *testing.T) {
	f := newFixture(t)
	f.write("out", "first\n")
	appendLine := func(line string) {
		file, err := openForAppend(f.join("out"), 0)
		f.requireNoError(err)
		defer file.Close()
		output := &appendFile{File: file, intents: newSidecarStore(file.Name())}
		f.requireNoError(output.withLock(func(size int64) error {
			_, err := output.append(size, []byte(line), false)
			return err
		}))
		f.requireNoError(output.sync())
	}
	crashAfter(t, 3, func() { appendLine("second\n") })
	f.expectEntries("", ".out.pipectl", "out")
	appendLine("third\n")
	f.expect("out", "first\nthird\n")
	f.expectEntries("", "out")
}

func TestRestartRemovesOnlyOrphanedTemporaryFiles(t *testing.T) {
	f := newFixture(t)
	crashed, alive := newTestPool(f, "out/{{ key }}/a", true), newTestPool(f, "out/{{ key }}/b", true)
	crashed.writeValues("out/old/a", "partial")
	alive.writeValues("out/old/b", "complete")
	crashed.kill()

	f.write("in", "new")
	f.requireNoError(f.run("sources: [file: {paths: in}]\nsinks: [file: {path: 'out/{{ value }}/a', replace: true}]", io.Discard))
	f.requireNoError(alive.close(true))
	f.expectEntries("out", "new", "old")
	f.expectEntries("out/old", "b")
	f.expect("out/old/b", "complete\n")
}
