package smtp

import (
	"net"
	"net/textproto"
	"strings"
	"sync"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
)

// startScriptedServer responds to command with response, and to all others with success. The end of
// a mail's content is the command ".". It sends each EHLO argument to heloNames.
func startScriptedServer(t *testing.T, command, response string) (address string, heloNames <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	names := make(chan string, 1)
	var serving sync.WaitGroup
	serving.Go(func() {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		conn := textproto.NewConn(socket)
		defer conn.Close()
		for err = conn.PrintfLine("220 ready"); err == nil; {
			var line string
			line, err = conn.ReadLine()
			verb, argument, _ := strings.Cut(line, " ")
			if verb == "EHLO" {
				names <- argument
			}
			if verb == "DATA" {
				_ = conn.PrintfLine("354 continue")
				_, err = conn.ReadDotBytes()
				verb = "."
			}
			if verb == command {
				_ = conn.PrintfLine("%s", response)
			} else {
				_ = conn.PrintfLine("250 ok")
			}
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return listener.Addr().String(), names
}

func TestOnlyRejectionsCausedByTheRecordAreRecordErrors(t *testing.T) {
	const (
		templatedSender  = ", from: '{{ value }}', to: '{{ value }}', subject: s, text: t"
		literalRecipient = ", from: shop@example.com, to: Ops <ops@example.com>, subject: s, text: t"
		outage, invalid  = pipelines.OutageError, pipelines.Unclassified
	)
	for _, c := range []struct {
		options, command, response string
		class                      pipelines.ErrorClass
		message                    string
	}{
		{toValue, "MAIL", "550 5.4.5 Daily user sending limit exceeded", outage, "quota"},
		{toValue, "RCPT", "550 5.4.5 secret", outage, "quota"},
		{templatedSender, ".", "550 5.4.5 Daily sending quota exceeded", outage, "quota"},
		{toValue, ".", "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException", outage, "quota"},
		{toValue, ".", "454 Throttling failure: Daily sending quota exceeded", outage, "quota"},
		{toValue, ".", "554 Quota exceeded", outage, "quota"},
		{toValue, "MAIL", "550 secret", outage, "check from"},
		{toValue, "RCPT", "553 5.7.1 <shop@example.com>: Sender address rejected: not owned by user secret", outage, "check from"},
		{toValue, "RCPT", "550 5.1.0 <shop@example.com>: Sender address rejected: User unknown", outage, "check from"},
		{toValue, ".", "554 Message rejected: Email address is not verified.", outage, "check from"},
		{toValue, ".", "554 5.2.252 SendAsDenied", outage, "check from"},
		{toValue, ".", "550 5.7.26 Unauthenticated email is not accepted", outage, "check from"},
		{toValue, "RCPT", "504 5.5.2 <secret>: Helo command rejected: need fully-qualified hostname", outage, "set helo"},
		{templatedSender, "MAIL", "550 Access denied - Invalid HELO name", outage, "set helo"},
		{toValue, "RCPT", "554 5.7.1 <a@secret.example>: Relay access denied", outage, "relay"},
		{toValue, "RCPT", "550 relay not permitted", outage, "relay"},
		{toValue, "RCPT", "554 5.7.1 <unknown[192.0.2.1]>: Client host rejected: Access denied", outage, "this client"},
		{toValue, "RCPT", "554 5.7.1 <a@secret.example>: Recipient address rejected: Access denied", outage, "policy"},
		{toValue, "RCPT", "550 5.7.1 secret", outage, "policy"},
		{toValue, "RCPT", "550 SMTP authentication is required", outage, "authentication"},
		{toValue, "RCPT", "503 5.5.1 Bad sequence of commands", outage, "misconfigured"},
		{toValue, ".", "552 5.3.1 Insufficient system storage", outage, "unavailable"},
		{literalRecipient, "RCPT", "550 5.1.1 User unknown", outage, "literal recipient"},

		{templatedSender, "MAIL", "553 5.1.7 Bad sender address syntax", invalid, "553"},
		{templatedSender, "RCPT", "553 5.7.1 <a@secret.example>: Sender address rejected: not owned by user", invalid, "553"},
		{toValue, "RCPT", "550 5.1.1 <a@secret.example>: Recipient address rejected: User unknown in relay recipient table", invalid, "5.1.1"},
		{toValue, "RCPT", "550 no such user: helo@relay.example", invalid, "550"},
		{toValue, "RCPT", "550 domain spf-relay.example not found", invalid, "550"},
		{toValue, "RCPT", "552 5.2.2 The email account that you tried to reach is over quota", invalid, "5.2.2"},
		{toValue, "RCPT", "550 5.4.1 Recipient address rejected: Access denied", invalid, "5.4.1"},
		{toValue, "RCPT", "504 5.5.2 <a@secret>: Recipient address rejected: need fully-qualified address", invalid, "504"},
		{toValue, "RCPT", "550 5.7.1 Recipient is on the suppression list", invalid, "5.7.1"},
		{literalRecipient, ".", "552 5.3.4 Message size exceeds fixed limit", invalid, "5.3.4"},
		{literalRecipient, ".", "550 5.7.1 Message content rejected", invalid, "5.7.1"},
		{toValue, "RCPT", "450 4.2.0 Greylisted", pipelines.TransientError, "450"},
	} {
		t.Run(c.command+" "+c.response, func(t *testing.T) {
			address, _ := startScriptedServer(t, c.command, c.response)
			expectErrorClass(t, start(t, "url: smtp://"+address+c.options)(text("a@secret.example")), c.class, c.message)
		})
	}
}

func TestHeloNameIsFullyQualified(t *testing.T) {
	address, heloNames := startScriptedServer(t, "none", "")
	requireNoError(t, start(t, "helo: app.example.com, url: smtp://"+address+toValue)(text("ann@example.com")))
	if name := <-heloNames; name != "app.example.com" {
		t.Errorf("expected the configured name, got %s", name)
	}
	_, err := load(t, "helo: app, host: a"+toValue)
	expectErrorClass(t, err, pipelines.Unclassified, "fully qualified")

	for _, c := range [][3]string{
		{"app.example.com", "192.0.2.1", "app.example.com"}, {"orders-0", "192.0.2.1", "[192.0.2.1]"}, {"", "2001:db8::1", "[IPv6:2001:db8::1]"},
	} {
		if actual := getDefaultHelo(c[0], net.ParseIP(c[1])); actual != c[2] {
			t.Errorf("host name %q: expected %s, got %s", c[0], c[2], actual)
		}
	}
}
