package smtp

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// toValue is a mail to the address in the record's value.
const toValue = ", from: shop@example.com, to: '{{ value }}', subject: s, text: t"

func TestInterpolatedTextIsEscaped(t *testing.T) {
	p := newFakeSMTPServer(t, noTLS)
	send := start(t, "url: smtp://"+p.address+`, from: Shop <shop@example.com>, to: "{{ key }} <ann@example.com>", cc: [cc@example.com, "{{ '' }}"],`+
		`bcc: hidden@example.com, reply_to: help@example.com, subject: "Re {{ value }}", text: "{{ value }}", html: "<b>{{ value }}</b>"`)
	const name, value = `Zoë, x@example.com, "A" <y@example.com> (`, "<é & \"'>\r\nBcc: z@example.com\r\n.\r\nQUIT"
	r := text(value)
	r.Key = record.TextValue(name)
	requireNoError(t, send(r))

	d, m := p.last(t)
	if d.sender != "shop@example.com" || !slices.Equal(d.recipients, []string{"ann@example.com", "cc@example.com", "hidden@example.com"}) {
		t.Errorf("the mail went from %s to %v", d.sender, d.recipients)
	}
	to, err := m.Header.AddressList("To")
	requireNoError(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	requireNoError(t, err)
	if len(to) != 1 || to[0].Name != name || subject != "Re <é & \"'> Bcc: z@example.com . QUIT" ||
		m.Header.Get("Bcc") != "" || m.Header.Get("Reply-To") != "<help@example.com>" {
		t.Errorf("got %v", m.Header)
	}
	_, params, err := mime.ParseMediaType(m.Header.Get("Content-Type"))
	requireNoError(t, err)
	parts := multipart.NewReader(m.Body, params["boundary"])
	for _, expected := range []string{value, "<b>&lt;é &amp; &#34;&#39;&gt;\r\nBcc: z@example.com\r\n.\r\nQUIT</b>"} {
		part, err := parts.NextPart()
		requireNoError(t, err)
		if got, _ := io.ReadAll(part); string(got) != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestEncodedWordsStayText(t *testing.T) {
	p := newFakeSMTPServer(t, noTLS)
	send := start(t, "url: smtp://"+p.address+`, from: a@example.com, to: "{{ value }} <b@example.com>", subject: "{{ value }}", text: t`)
	for _, value := range []string{"=?utf-8?q?a=0Ab?=", "é =?utf-8?b?YQ==?= " + strings.Repeat("😀", 30)} {
		requireNoError(t, send(text(value)))
		_, m := p.last(t)
		subject, err := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
		requireNoError(t, err)
		to, err := m.Header.AddressList("To")
		requireNoError(t, err)
		if subject != value || to[0].Name != value {
			t.Errorf("%q came as %q and %q", value, subject, to[0].Name)
		}
	}
}

func TestAnItemIsOneRecipient(t *testing.T) {
	p := newFakeSMTPServer(t, noTLS)
	send := start(t, "url: smtp://"+p.address+toValue)
	for _, to := range []string{
		"a@secret.example, b@example.com", "a@secret.example\r\nRCPT TO:<b@example.com>", "all: a@secret.example, b@example.com;",
		`"a@secret.example"@example.com`, "secret", strings.Repeat("a", maxAddressLength) + "@example.com",
	} {
		expectErrorClass(t, send(text(to)), pipelines.Unclassified, "to: expected one address")
	}
	expectErrorClass(t, send(text("")), pipelines.Unclassified, "no recipient")
	p.expectCounts(t, 0, 0)

	requireNoError(t, send(text("Ann <ann@example.com>")))
	if _, m := p.last(t); m.Header["Cc"] != nil || !strings.HasPrefix(m.Header.Get("Content-Type"), "text/plain") {
		t.Errorf("got %v", m.Header)
	}
}

func TestMessageIDSurvivesReplay(t *testing.T) {
	p := newFakeSMTPServer(t, noTLS)
	idOf := func(kind record.SourceKind, offset int64, value string) string {
		r := text(value)
		r.SourcePartition.Kind, r.Offset = kind, offset
		requireNoError(t, start(t, "url: smtp://"+p.address+", from: a@example.com, to: b@example.com, subject: s, html: '{{ value }}'")(r))
		_, m := p.last(t)
		return m.Header.Get("Message-ID")
	}
	if id := idOf(record.FromTopic, 1, "a"); id != idOf(record.FromTopic, 1, "looked up again") || id == idOf(record.FromTopic, 2, "a") {
		t.Error("a topic's position alone must decide the id")
	}
	if id := idOf(record.FromFile, 1, "a"); id != idOf(record.FromFile, 1, "a") || id == idOf(record.FromFile, 1, "tomorrow's file") {
		t.Error("a file's line and the mail must decide the id")
	}
	if id := idOf(record.FromQueue, 0, "a"); id != idOf(record.FromQueue, 0, "b") || !strings.HasSuffix(id, "@example.com>") {
		t.Errorf("a job has the id %s", id)
	}
}

func TestResponsesAreClassifiedOnOneConnection(t *testing.T) {
	p := newFakeSMTPServer(t, noTLS)
	send := start(t, "url: smtp://"+p.address+", from: a@example.com, to: [first@example.com, '{{ value }}'], subject: s, text: t")
	expectErrorClass(t, send(text("450@secret.example")), pipelines.TransientError, "sending RCPT TO: the response is 450 4.1.1")
	expectErrorClass(t, send(text("550@secret.example")), pipelines.Unclassified, "550 5.1.1")
	expectErrorClass(t, send(text("530@secret.example")), pipelines.OutageError, "login or TLS required")
	expectErrorClass(t, send(text("spam@secret.example")), pipelines.Unclassified, "sending the mail: the response is 554")
	requireNoError(t, send(text("ann@example.com")))
	requireNoError(t, send(text("bob@example.com")))
	p.expectCounts(t, 1, 2)

	p.closeConnections()
	requireNoError(t, send(text("ann@example.com")))
	p.expectCounts(t, 2, 3)
}

func TestTLSAndLogin(t *testing.T) {
	for mode, scheme := range map[tlsMode]string{startTLS: "smtp", implicitTLS: "smtps"} {
		p := newFakeSMTPServer(t, mode)
		attempt := func(password, options string) error {
			return start(t, fmt.Sprintf("url: '%s://ann:%s@%s', %s", scheme, password, p.address, options)+toValue)(text("bob@example.com"))
		}
		trusting := fmt.Sprintf("ca: %q", p.ca)
		expectErrorClass(t, attempt("secret", trusting), pipelines.OutageError, "authenticating: the response is 535")
		expectErrorClass(t, attempt("secret", "tls: "+string(mode)), pipelines.OutageError, "certificate")
		requireNoError(t, attempt("p%40ss%2Fsecret", trusting))
		if d, _ := p.last(t); !d.encrypted || d.user != "ann" {
			t.Errorf("%s: got %+v", mode, d)
		}
	}
	plain := newFakeSMTPServer(t, noTLS)
	expectErrorClass(t, start(t, "tls: starttls, url: smtp://"+plain.address+toValue)(text("bob@example.com")), pipelines.OutageError, "does not offer STARTTLS")
	plain.expectCounts(t, 1, 0)
}

func TestServerThatIsSilentOrDown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	send := start(t, "timeout: 200ms, url: smtp://"+listener.Addr().String()+toValue)
	expectErrorClass(t, send(text("bob@example.com")), pipelines.OutageError, "timed out")
	requireNoError(t, listener.Close())
	expectErrorClass(t, send(text("bob@example.com")), pipelines.OutageError, "connecting")
}

func TestDefaultsAreSafe(t *testing.T) {
	for config, expected := range map[string]string{
		"host: mail.example":            "mail.example:587 starttls",
		"host: mail.example, port: 465": "mail.example:465 implicit",
		"host: mail.example, tls: none": "mail.example:25 none",
		"url: smtp://mail.example:25":   "mail.example:25 starttls",
		"url: smtps://mail.example":     "mail.example:465 implicit",
		"url: 'smtp://[::1]:1025'":      "[::1]:1025 none",
		"host: localhost.example":       "localhost.example:587 starttls",
	} {
		s, err := load(t, config+toValue)
		requireNoError(t, err)
		if got := s.server.address() + " " + string(s.server.TLS); got != expected {
			t.Errorf("%s: got %s, expected %s", config, got, expected)
		}
	}
}

func TestValidationErrors(t *testing.T) {
	for config, expected := range map[string]string{
		"port: 25" + toValue:                                      "either url or host",
		"host: 'a:25'" + toValue:                                  "alone",
		"url: 'smtp://u:se/secret@a'" + toValue:                   "password escaped",
		"url: 'smtps://a', tls: none" + toValue:                   "means tls: implicit",
		"url: 'smtp://u:secret@a', tls: none" + toValue:           "in plaintext",
		"host: a, username: u" + toValue:                          "must be set together",
		"host: a, from: a@b, to: c@d, subject: s":                 "text, html or both",
		"host: a, from: a@b, to: 'c@d, e@f', subject: s, text: t": "write a list",
	} {
		_, err := load(t, config)
		expectErrorClass(t, err, pipelines.Unclassified, expected)
	}
}
