package backend

import (
	"errors"
	"path/filepath"
	"sync"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/state"
)

// databaseDirectory is the name of a pipeline's own database in its state directory.
const databaseDirectory = "database"

// A databasePool has those of a process by path. The tasks of a pipeline share one.
type databasePool struct {
	mu        sync.Mutex
	databases map[string]*state.Database
}

// openDatabase returns the pipeline's database, which stays open until the process ends.
func openDatabase(env *pipelines.Env, memory int64) (*state.Database, error) {
	directory, err := env.StateDirectory()
	if err != nil {
		return nil, err
	}
	pool, _ := pipelines.Shared(env.Process, func() (*databasePool, error) {
		return &databasePool{databases: map[string]*state.Database{}}, nil
	})
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.databases[directory] == nil {
		database, err := state.OpenDatabase(filepath.Join(directory, databaseDirectory), memory, env.Log)
		if err != nil {
			return nil, err
		}
		pool.databases[directory] = database
	}
	return pool.databases[directory], nil
}

func (p *databasePool) Close() (err error) {
	for _, database := range p.databases {
		err = errors.Join(err, database.Close())
	}
	return err
}
