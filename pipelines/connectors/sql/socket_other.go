//go:build !linux

package sql

import "syscall"

// newUserTimeoutControl returns nil: like libpq, the sink ignores tcp_user_timeout where the system lacks it.
func newUserTimeoutControl(int) func(network, address string, conn syscall.RawConn) error { return nil }
