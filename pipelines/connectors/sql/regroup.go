package sql

import (
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"
)

// A regrouper turns the interleaved rows of several sinks into long runs of one sink each,
// since a run takes few statements. A row moves ahead only of rows that cannot
// change its outcome, nor it theirs, so the transaction ends as it would in source order.
type regrouper struct {
	layouts []*layout
	// dependencies has, for each layout, one for each other layout that matters to it.
	dependencies [][]dependency
	runs         [][]row
	// These hold run numbers, which count from 1: the last with a row of each
	// layout, the last with a delete, and the last with a value in a linked column.
	lastRun, lastDeleteRun []int
	lastValueRun           map[linkedValue]int
	buffer                 []byte
}

// A dependency is what orders the rows of one layout after those of another.
// Deletes are always ordered, as they may cascade.
type dependency struct {
	otherIndex int
	// isTotal orders all rows. Otherwise upserts are ordered if their values match in one of links.
	isTotal bool
	links   []columnLink
}

// A columnLink is the two ends of a foreign key, as indexes of written columns.
type columnLink struct{ own, other int }

type linkedValue struct {
	layoutIndex, column int
	hash                uint64
}

// regroupRows returns runs, each of one of layouts.
func regroupRows(chunks iter.Seq[[]row], layouts []*layout) [][]row {
	g := regrouper{layouts: layouts, lastRun: make([]int, len(layouts)), lastDeleteRun: make([]int, len(layouts)), lastValueRun: map[linkedValue]int{}}
	for _, l := range layouts {
		g.dependencies = append(g.dependencies, findDependencies(l, layouts))
	}
	for chunk := range chunks {
		for _, r := range chunk {
			g.addRow(r)
		}
	}
	return g.runs
}

func (g *regrouper) addRow(r row) {
	index := slices.Index(g.layouts, r.layout)
	if g.lastRun[index] <= g.findBlockingRun(r, index) {
		g.runs = append(g.runs, nil)
		g.lastRun[index] = len(g.runs)
	}
	run := g.lastRun[index]
	g.runs[run-1] = append(g.runs[run-1], r)
	if r.delete {
		g.lastDeleteRun[index] = run
		return
	}
	for _, d := range g.dependencies[index] {
		for _, link := range d.links {
			g.lastValueRun[linkedValue{index, link.own, g.hashCell(&r.cells[link.own])}] = run
		}
	}
}

// findBlockingRun returns the number of the last run that r must follow, or 0.
func (g *regrouper) findBlockingRun(r row, index int) (run int) {
	for _, d := range g.dependencies[index] {
		if d.isTotal || r.delete {
			run = max(run, g.lastRun[d.otherIndex])
			continue
		}
		run = max(run, g.lastDeleteRun[d.otherIndex])
		for _, link := range d.links {
			run = max(run, g.lastValueRun[linkedValue{d.otherIndex, link.other, g.hashCell(&r.cells[link.own])}])
		}
	}
	return run
}

// hashCell may distinguish values that are equal for the server. A child row that is then moved ahead of
// its parent fails the batch, which the engine splits until the order is the source's.
func (g *regrouper) hashCell(c *cell) uint64 {
	g.buffer = c.appendPostgres(g.buffer[:0])
	return maphash.Bytes(keySeed, g.buffer)
}

func findDependencies(l *layout, layouts []*layout) (dependencies []dependency) {
	for i, other := range layouts {
		if other == l || !l.affects(other) && !other.affects(l) {
			continue
		}
		outgoing, isOutgoingKnown := findLinks(l, other)
		incoming, isIncomingKnown := findLinks(other, l)
		for _, link := range incoming {
			outgoing = append(outgoing, columnLink{own: link.other, other: link.own})
		}
		isTotal := l.quotedName == other.quotedName || l.isOpaque() || other.isOpaque() || !isOutgoingKnown || !isIncomingKnown
		dependencies = append(dependencies, dependency{otherIndex: i, isTotal: isTotal, links: outgoing})
	}
	return dependencies
}

// findLinks returns the foreign keys from child to parent. ok is false if the rows do not show
// which are linked: a column is not written, or an upsert may change a referenced value.
func findLinks(child, parent *layout) (links []columnLink, ok bool) {
	findColumn := func(l *layout, name string) int {
		return slices.IndexFunc(l.columns, func(column string) bool { return strings.EqualFold(column, name) })
	}
	// Rows are linked only if all columns of a key match, so its last, the most selective, is enough.
	linksByKey := map[string]columnLink{}
	for _, k := range child.foreignKeys {
		if k.referencedTable != parent.quotedName {
			continue
		}
		link := columnLink{own: findColumn(child, k.column), other: findColumn(parent, k.referencedColumn)}
		if link.own < 0 || link.other < 0 || len(parent.key) > 0 && !slices.Contains(parent.key, link.other) {
			return nil, false
		}
		linksByKey[k.name] = link
	}
	return slices.Collect(maps.Values(linksByKey)), true
}
