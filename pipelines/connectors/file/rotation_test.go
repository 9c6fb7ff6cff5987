//go:build unix

package file

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// rotations act on out/a.csv, and return the content that they preserve.
var rotations = map[string]func(f fixture) string{
	"move": func(f fixture) string {
		f.requireNoError(os.Rename(f.join("out/a.csv"), f.join("moved")))
		return f.read("moved")
	},
	"move and create": func(f fixture) string {
		f.requireNoError(os.Rename(f.join("out/a.csv"), f.join("moved")))
		f.write("out/a.csv", "")
		return f.read("moved")
	},
	"compress": func(f fixture) string {
		content := f.read("out/a.csv")
		f.write("out/a.csv.1.gz", gzipped(content))
		f.requireNoError(os.Remove(f.join("out/a.csv")))
		return content
	},
	"copy and truncate": func(f fixture) string {
		content := f.read("out/a.csv")
		f.write("out/a.csv.1", content)
		f.requireNoError(os.Truncate(f.join("out/a.csv"), 0))
		return content
	},
}

// deletions act on out/a.csv, and preserve nothing.
var deletions = map[string]func(f fixture){
	"delete":           func(f fixture) { f.requireNoError(os.Remove(f.join("out/a.csv"))) },
	"remove directory": func(f fixture) { f.requireNoError(os.RemoveAll(f.join("out"))) },
	"replace": func(f fixture) {
		f.write("other", "")
		f.requireNoError(os.Rename(f.join("other"), f.join("out/a.csv")))
	},
}

func TestRotationAtEveryMomentLosesAndRepeatsNothing(t *testing.T) {
	for name, rotate := range rotations {
		for moment := range 6 {
			f := newFixture(t)
			pool := newTestPool(f, "out/a.csv", false)
			var rotated string
			for i, step := range []func(){
				func() { pool.appendValues("out/a.csv", `{"n":1,"extra":"x"}`) },
				func() { f.requireNoError(pool.flush()) },
				func() { pool.appendValues("out/a.csv", `{"n":2}`) },
				func() { pool.poll(time.Now()) },
				func() { f.requireNoError(pool.flush()) },
				func() { // the rotation comes between the check of the path and the write
					if moment == 5 {
						interceptWrites(t, func(file *os.File, data []byte) (int, error) {
							writeFile, rotated = (*os.File).Write, rotate(f)
							return file.Write(data)
						})
					}
					pool.appendValues("out/a.csv", `{"n":3,"extra":"z"}`)
				},
			} {
				if step(); i == moment && moment < 5 {
					rotated = rotate(f)
				}
			}
			f.requireNoError(pool.close(true))
			rows, hasHeader := strings.CutPrefix(f.read("out/a.csv"), "n,extra\n")
			if !hasHeader || rotated+rows != "n,extra\n1,x\n2,\n3,z\n" {
				t.Errorf("%s after step %d: got %q, then %q", name, moment, rotated, f.read("out/a.csv"))
			}
		}
	}
}

func TestDeletionBeforeTheCommitRepeatsUncommittedRecords(t *testing.T) {
	for name, remove := range deletions {
		for _, isEvicted := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " evicted=", isEvicted), func(t *testing.T) {
				f := newFixture(t)
				pool := newTestPool(f, "out/a.csv", false)
				pool.appendValues("out/a.csv", `{"n":1}`)
				f.requireNoError(pool.flush())
				pool.writeValues("out/a.csv", `{"n":2}`)
				if isEvicted {
					pool.evictOutput()
				}
				remove(f)
				f.requireNoError(pool.flush())
				f.expect("out/a.csv", "n\n2\n")
				f.requireNoError(pool.close(true))
			})
		}
	}
}

func TestRecordsCommittedBetweenCopyAndTruncateAreRepeated(t *testing.T) {
	for copyName, expected := range map[string]string{"out/a.csv.1": "n\n2\n", "out/old/a-2024.csv.gz": "n\n2\n", "elsewhere/a.csv": "n\n1\n2\n"} {
		f := newFixture(t)
		pool := newTestPool(f, "out/a.csv", false)
		pool.writeValues("out/a.csv", `{"n":1}`)
		if content := f.read("out/a.csv"); strings.HasSuffix(copyName, ".gz") {
			f.write(copyName, gzipped(content))
		} else {
			f.write(copyName, content)
		}
		f.write("out/a.csv.2", "n\n8\n9\n")
		pool.appendValues("out/a.csv", `{"n":2}`)
		f.requireNoError(pool.flush())
		f.requireNoError(os.Truncate(f.join("out/a.csv"), 0))
		pool.poll(time.Now())
		f.expect("out/a.csv", expected)
		f.requireNoError(pool.close(true))
	}
}

func TestTruncationIsDetectedAfterAPeerHasRefilledTheFile(t *testing.T) {
	f := newFixture(t)
	pool := newTestPool(f, "a.csv", false)
	pool.writeValues("a.csv", `{"a":1,"b":"x,y"}`)
	f.write("a.csv", "b;a\r\nthe peer's;rows\r\n")
	f.requireNoError(pool.close(true))
	f.expect("a.csv", "b;a\r\nthe peer's;rows\r\n\"x,y\";1\r\n")
}

func TestDeletionBeyondTheHistoryFailsTheCommit(t *testing.T) {
	f := newFixture(t)
	pool := newTestPool(f, "out", false)
	pool.writeValues("out", "uncommitted")
	pool.poll(time.Now().Add(2 * maxHistoryAge))
	f.requireNoError(os.Remove(f.join("out")))
	for _, err := range []error{pool.flush(), pool.flush(), pool.close(true)} {
		if !strings.Contains(fmt.Sprint(err), "may be lost") {
			t.Errorf("got %v", err)
		}
	}
}
