package smtp

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	gosmtp "github.com/emersion/go-smtp"
	"go.uber.org/goleak"

	"github.com/pipectl/pipectl/pipelines"
	pipelineconfig "github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/generate"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fakeSMTPServer is a mail server on loopback. It rejects a recipient such as
// 450@secret.example with that code, and accepts the user ann with the password "p@ss/secret".
type fakeSMTPServer struct {
	address, ca string

	mu          sync.Mutex
	connections map[*gosmtp.Conn]bool
	deliveries  []delivery
}

type delivery struct {
	user, sender, content string
	recipients            []string
	encrypted             bool
}

func newFakeSMTPServer(t *testing.T, mode tlsMode) *fakeSMTPServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	p := &fakeSMTPServer{address: listener.Addr().String(), connections: map[*gosmtp.Conn]bool{}}
	server := gosmtp.NewServer(p)
	server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0)
	if mode != noTLS {
		lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
		lender.Close()
		server.TLSConfig = &tls.Config{Certificates: lender.TLS.Certificates}
		p.ca = filepath.Join(t.TempDir(), "ca.pem")
		requireNoError(t, os.WriteFile(p.ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	}
	if mode == implicitTLS {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		server.Close()
		listener.Close()
		serving.Wait()
	})
	return p
}

func (p *fakeSMTPServer) NewSession(c *gosmtp.Conn) (gosmtp.Session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.connections[c] = true
	_, encrypted := c.TLSConnectionState()
	return &fakeSession{p, delivery{encrypted: encrypted}}, nil
}

func (p *fakeSMTPServer) closeConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.connections {
		c.Conn().Close()
	}
}

func (p *fakeSMTPServer) expectCounts(t *testing.T, connections, mails int) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.connections) != connections || len(p.deliveries) != mails {
		t.Errorf("got %d connections and %d mails, expected %d and %d", len(p.connections), len(p.deliveries), connections, mails)
	}
}

func (p *fakeSMTPServer) last(t *testing.T) (delivery, *mail.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := p.deliveries[len(p.deliveries)-1]
	m, err := mail.ReadMessage(strings.NewReader(d.content))
	requireNoError(t, err)
	return d, m
}

type fakeSession struct {
	smtpServer *fakeSMTPServer
	delivery
}

func (*fakeSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (v *fakeSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != "ann" || password != "p@ss/secret" {
			return &gosmtp.SMTPError{Code: 535, Message: "not " + password}
		}
		v.user = user
		return nil
	}), nil
}

func (v *fakeSession) Mail(from string, _ *gosmtp.MailOptions) error {
	v.sender = from
	return nil
}

func (v *fakeSession) Rcpt(to string, _ *gosmtp.RcptOptions) error {
	if code, ok := map[string]int{"450": 450, "530": 530, "550": 550}[to[:3]]; ok {
		return &gosmtp.SMTPError{Code: code, EnhancedCode: gosmtp.EnhancedCode{code / 100, 1, 1}, Message: "not " + to}
	}
	v.recipients = append(v.recipients, to)
	return nil
}

func (v *fakeSession) Data(r io.Reader) error {
	content, err := io.ReadAll(r)
	if v.content = string(content); strings.Contains(v.content, "spam") {
		return &gosmtp.SMTPError{Code: 554, Message: "secret"}
	}
	v.smtpServer.mu.Lock()
	defer v.smtpServer.mu.Unlock()
	v.smtpServer.deliveries = append(v.smtpServer.deliveries, v.delivery)
	return err
}

func (v *fakeSession) Reset()      { v.recipients = nil }
func (*fakeSession) Logout() error { return nil }

func load(t *testing.T, options string) (*sink, error) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	requireNoError(t, os.WriteFile(path, []byte("sources: [generate: {value: index}]\nsinks:\n  - smtp: {"+options+"}"), 0o600))
	all, err := pipelineconfig.Loader{Catalog: pipelines.NewCatalog(generate.Source, Sink)}.Load(path)
	if err != nil {
		return nil, err
	}
	return all[0].Sinks[0].Processor.(*sink), nil
}

// A sendFunc makes one attempt for a record.
type sendFunc func(record.Record) error

func start(t *testing.T, options string) sendFunc {
	t.Helper()
	s, err := load(t, options)
	requireNoError(t, err)
	requireNoError(t, s.Start(t.Context(), &pipelines.Env{Log: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { requireNoError(t, s.Stop(t.Context(), pipelines.Finished)) })
	call := s.Bind(&pipelines.Worker{Scope: expression.NewScope()}, 0)
	return func(r record.Record) error {
		c := pipelines.Call{Records: []record.Record{r}, Results: make([]pipelines.Result, 1)}
		requireNoError(t, call(t.Context(), &c))
		return c.Results[0].Err
	}
}

func text(value string) record.Record {
	return record.Record{Value: record.TextValue(value), Position: record.Position{SourcePartition: &record.SourcePartition{Kind: record.FromFile}}}
}

// expectErrorClass also checks that the error repeats nothing that the tests call secret.
func expectErrorClass(t *testing.T, err error, fault pipelines.ErrorClass, message string) {
	t.Helper()
	if err == nil || pipelines.ClassOf(err) != fault || !strings.Contains(err.Error(), message) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v of kind %d, expected %q of kind %d", err, pipelines.ClassOf(err), message, fault)
	}
}
