package testutil

import (
	"io"
	"net"
	"net/mail"
	"slices"
	"testing"

	"github.com/emersion/go-smtp"
)

// A Mailbox is a fake SMTP server that yields the subject of each message. It rejects nobody@example.com.
type Mailbox chan string

func (Mailbox) Mail(string, *smtp.MailOptions) error { return nil }
func (Mailbox) Reset()                               {}
func (Mailbox) Logout() error                        { return nil }

func (Mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if to == "nobody@example.com" {
		return &smtp.SMTPError{Code: 550}
	}
	return nil
}

func (box Mailbox) Data(r io.Reader) error {
	m, err := mail.ReadMessage(r)
	if err == nil {
		box <- m.Header.Get("Subject")
	}
	return err
}

// StartMailbox also returns its URL.
func StartMailbox(t *testing.T) (Mailbox, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	RequireNoError(t, err)
	box := make(Mailbox, 3)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return box, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return box, "smtp://" + listener.Addr().String()
}

// ExpectSubjects must be called after the sender has exited.
func (box Mailbox) ExpectSubjects(t *testing.T, expected ...string) {
	t.Helper()
	var got []string
	for len(box) > 0 {
		got = append(got, <-box)
	}
	if !slices.Equal(got, expected) {
		t.Errorf("the subjects are %q, expected %q", got, expected)
	}
}
