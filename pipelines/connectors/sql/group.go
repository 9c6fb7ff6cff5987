package sql

import (
	"slices"

	"github.com/pipectl/pipectl/pipelines"
)

// A sinkGroup is sinks whose rows are applied in one order.
type sinkGroup []*sink

// SharesDestination is true for sinks on one database. Sinks that need separate
// connections must commit whenever the next row is the other's, so they share an
// order only if their tables can observe it.
func (s *sink) SharesDestination(caller pipelines.AsyncProcessor) bool {
	other, ok := caller.(*sink)
	switch {
	case !ok:
		return false
	case s.canShareConnection(other):
		return true
	case s.startLayout == nil || other.startLayout == nil:
		return s.pool.database.getEndpoint().isAliasOf(other.pool.database.getEndpoint())
	default:
		return s.serverID == other.serverID && (s.startLayout.affects(other.startLayout) || other.startLayout.affects(s.startLayout))
	}
}

// canShareConnection must not guess: a false positive writes rows to another server.
func (s *sink) canShareConnection(other *sink) bool {
	a, b := s.pool.database.getEndpoint(), other.pool.database.getEndpoint()
	return a == b || a.login == b.login && s.serverID != "" && s.serverID == other.serverID && s.role == other.role
}

func (*sink) NewGroupProcessor(members []pipelines.AsyncProcessor) pipelines.AsyncProcessor {
	var group sinkGroup
	for _, member := range members {
		s := member.(*sink)
		s.pool.close() // its layout predates the init of later sinks, which may add foreign keys
		group = append(group, s)
	}
	return group
}

// Limits allows one call at a time: the engine orders calls by the record's
// key, which need not be the row's.
func (g sinkGroup) Limits() pipelines.CallLimits {
	return pipelines.CallLimits{Concurrency: 1, Records: max(1, callCells/g.getMaxColumnCount()), Bytes: 4 * pipelines.CallBytes}
}

func (g sinkGroup) getMaxColumnCount() (count int) {
	for _, s := range g {
		count = max(count, len(s.Columns))
	}
	return count
}

func (g sinkGroup) Bind(w *pipelines.Worker, _ int) pipelines.CallFunc {
	writer := &batchWriter{sinks: g, encoder: newEncoder(g, w.Scope), layouts: make([]*layout, len(g))}
	for _, s := range g {
		writer.pools = append(writer.pools, &g[slices.IndexFunc(g, s.canShareConnection)].pool)
	}
	return writer.writeCall
}
