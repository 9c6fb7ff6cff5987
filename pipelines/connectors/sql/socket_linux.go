package sql

import (
	"errors"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// newUserTimeoutControl returns a net.Dialer's Control that sets TCP_USER_TIMEOUT.
func newUserTimeoutControl(milliseconds int) func(network, address string, conn syscall.RawConn) error {
	return func(network, _ string, conn syscall.RawConn) error {
		if milliseconds <= 0 || !strings.HasPrefix(network, "tcp") {
			return nil
		}
		var optionErr error
		err := conn.Control(func(descriptor uintptr) {
			optionErr = unix.SetsockoptInt(int(descriptor), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
		})
		return errors.Join(err, optionErr)
	}
}
