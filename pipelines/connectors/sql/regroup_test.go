package sql

import (
	"slices"
	"testing"
)

func TestRegroupingKeepsLinkedRowsInOrder(t *testing.T) {
	parent := &layout{table: &table{columns: []string{"id"}, key: []int{0}}, tableInfo: tableInfo{quotedName: "parent", isReferenced: true}}
	child := &layout{table: &table{columns: []string{"parent"}}, tableInfo: tableInfo{
		quotedName: "child", foreignKeys: []foreignKeyColumn{{column: "parent", referencedTable: "parent", referencedColumn: "id"}},
	}}
	unrelated := &layout{table: &table{}, tableInfo: tableInfo{quotedName: "unrelated"}}
	triggered := &layout{table: &table{}, tableInfo: tableInfo{quotedName: "triggered", hasTriggers: true}}
	// A row is its table's initial, or D for a delete of a parent, and a value.
	layouts := map[byte]*layout{'p': parent, 'D': parent, 'c': child, 'u': unrelated, 't': triggered}
	for input, expected := range map[string]string{
		"p1c1u1p2c2u2p3c3": "p1p2p3c1c2c3u1u2",
		"c0p1c1p2c2":       "c0p1p2c1c2",
		"p1c2p2c2":         "p1c2p2c2",
		"p1c1D1c2":         "p1c1D1c2",
		"u1t1u2t2":         "u1t1u2t2",
	} {
		var rows []row
		for name := range slices.Chunk([]byte(input), 2) {
			rows = append(rows, row{layout: layouts[name[0]], delete: name[0] == 'D', cells: []cell{newTextCell(name[1:]), newTextCell(name)}})
		}
		actual := ""
		for _, r := range slices.Concat(regroupRows(slices.Chunk(rows, 3), []*layout{parent, child, unrelated, triggered})...) {
			actual += string(r.cells[1].data)
		}
		if actual != expected {
			t.Errorf("%s: got %s, expected %s", input, actual, expected)
		}
	}
}
