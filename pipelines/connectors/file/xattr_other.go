//go:build !linux && !darwin

package file

import "os"

func newIntentStore(file *os.File) intentStore { return newSidecarStore(file.Name()) }

// hasIntent reports whether the file at path has a write intent, without opening it.
func hasIntent(path string) bool { return newSidecarStore(path).load() != nil }
