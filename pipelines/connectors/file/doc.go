// Package file reads and writes lines, JSON documents and tables: in files, and
// on the standard streams.
//
// Both sources use one reader, whose scanner splits a list of inputs into records. Both
// sinks share their encoders, and write only whole records.
package file
