// Package steps holds the steps that keep no state, one in each file.
package steps
