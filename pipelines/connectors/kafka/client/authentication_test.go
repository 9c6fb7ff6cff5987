package client_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/runner/testutil"
)

var copyACLs = []string{"Read topic IN", "Write topic OUT", "Read group NAME", "Write transactional-id NAME-*"}

// newUnsignedToken is a JWT of the kind that Kafka's own validator takes.
func newUnsignedToken(user string, life time.Duration) string {
	encode, now := base64.RawURLEncoding.EncodeToString, time.Now()
	claims := fmt.Appendf(nil, `{"sub":%q,"iat":%d,"exp":%.3f}`, user, now.Unix()-1, float64(now.Add(life).UnixMilli())/1000)
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."
}

func (k *securedFixture) writeSecretFile(content string) string {
	path := filepath.Join(k.TempDir(), "secret")
	testutil.RequireNoError(k.T, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAuthenticationMechanisms(t *testing.T) {
	t.Parallel()
	for name, login := range map[string]func(*securedFixture) (user, section string){
		"client certificate": func(k *securedFixture) (string, string) {
			return "CN=client", k.formatSection(tlsPort, "tls: {ca: KEYS/ca.pem, cert: KEYS/client.pem, key: KEYS/client.key}")
		},
		"client certificate as text": func(k *securedFixture) (string, string) {
			text := func(name string) string { return testutil.ReadText(k.T, filepath.Join(k.keyDirectory, name)) }
			return "CN=client", k.formatSection(tlsPort, "") + fmt.Sprintf("tls: {ca: %q, cert: %q, key: %q}", text("ca.pem"), text("client.pem"), text("client.key"))
		},
		"PLAIN": func(k *securedFixture) (string, string) {
			return "plain", k.withSASL("mechanism: PLAIN, username: plain, password: " + testPassword)
		},
		"SCRAM-SHA-256 from a file": func(k *securedFixture) (string, string) {
			const password = ` a: "b" #c,d=e `
			k.setPassword(kadm.ScramSha256, password)
			return k.Group, k.withSASL("mechanism: SCRAM-SHA-256, username: " + k.Group + ", password_file: " + k.writeSecretFile(password+"\r\n"))
		},
		"OAUTHBEARER from a file": func(k *securedFixture) (string, string) {
			return k.Group, k.withSASL("mechanism: OAUTHBEARER, extensions: {tenant: a}, token_file: " + k.writeSecretFile(newUnsignedToken(k.Group, time.Hour)+"\n"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := newSecuredFixture(t)
			user, section := login(k)
			k.grantACLs(user, copyACLs...)
			k.ProduceValues("1", "2")
			k.RunOnce(k.WritePipelineWithSection(section, testutil.ForwardingPipeline), testutil.StatusOK)
			k.ExpectValues(k.OutputTopic, "1", "2")
		})
	}
}

// newIssuer serves tokens for the fixture's user. It repeats a wrong secret, as some services do.
func (k *securedFixture) newIssuer(life time.Duration) (url string, issued *atomic.Int32) {
	issued = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret != testPassword || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "kafka" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client","error_description":"hunter2 is wrong"}`)
			return
		}
		issued.Add(1)
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%.0f}`, newUnsignedToken(k.Group, life), life.Seconds())
	}))
	k.Cleanup(server.Close)
	return server.URL, issued
}

func (k *securedFixture) withIssuer(url, secret string) string {
	return k.withSASL("mechanism: OAUTHBEARER, oauth: {token_url: '" + url + "', client_id: app, scopes: kafka, client_secret: " + secret + "}")
}

func TestExpiredTokensAreRenewed(t *testing.T) {
	k := newSecuredFixture(t)
	k.grantACLs(k.Group, copyACLs...)
	url, issued := k.newIssuer(3 * time.Second)
	p := testutil.Start(t, "run", k.WritePipelineWithSection(k.withIssuer(url, testPassword), testutil.ForwardingPipeline))
	k.ProduceValues("1")
	k.WaitForCommitted(1)
	first := issued.Load()
	testutil.WaitUntil(t, "the first tokens have expired", func() bool { return issued.Load() >= first+2 })
	k.ProduceValues("2")
	k.WaitForCommitted(2)
	k.Terminate(p)
	k.ExpectValues(k.OutputTopic, "1", "2")
}

func TestRotatedPasswordIsUsed(t *testing.T) {
	k := newSecuredFixture(t)
	k.grantACLs(k.Group, copyACLs...)
	k.setPassword(kadm.ScramSha256, "old")
	file := k.writeSecretFile("old")
	section := k.withSASL("mechanism: SCRAM-SHA-256, username: " + k.Group + ", password_file: " + file)
	p, waitForLog := k.StartLogged("run", k.WritePipelineWithSection(section, testutil.ForwardingPipeline))
	k.WaitForMembers(1)

	// The first record needs a new connection, and so a login.
	testutil.RequireNoError(t, os.WriteFile(file, []byte("new"), 0o600))
	k.ProduceValues("1")
	waitForLog("the broker rejected user " + k.Group)
	k.setPassword(kadm.ScramSha256, "new")
	k.WaitForCommitted(1)
	k.Terminate(p)
	k.ExpectValues(k.OutputTopic, "1")
}

func TestConnectionErrorsNameTheirCause(t *testing.T) {
	k := newSecuredFixture(t)
	url, _ := k.newIssuer(time.Hour)
	untrustedServer := httptest.NewTLSServer(nil)
	untrustedServer.Close()
	cert, key := encodePEMPair(t, untrustedServer.TLS.Certificates[0])
	for section, expected := range map[string]string{
		k.formatSection(tlsPort, "tls: {}"):                                                                "not trusted: the certificate is signed by an unknown authority",
		k.formatSection(tlsPort, "tls: {ca: KEYS/ca.pem, server_name: other}"):                             "the certificate is for another host",
		k.formatSection(tlsPort, "tls: {ca: KEYS/ca.pem}"):                                                 "if it requires a client certificate",
		k.formatSection(tlsPort, "tls: {ca: KEYS/ca.pem, ") + fmt.Sprintf("cert: %q, key: %q}", cert, key): "may not trust the client certificate",
		k.formatSection(tlsPort, "tls: {ca: KEYS/client.key}"):                                             "contains no certificate",
		k.formatSection(tlsPort, "tls: {cert: KEYS/client.pem, key: hunter2}"):                             "cannot read the file that key names",
		k.formatSection(tlsPort, ""):                                                                       "the port requires TLS",
		k.formatSection(0, "sasl: {mechanism: PLAIN, username: plain, password: hunter2}"):                 "the port does not accept SASL authentication",
		k.formatSection(saslPort, "tls: {ca: KEYS/ca.pem}"):                                                "is SASL missing?",
		k.withSASL("mechanism: PLAIN, username: plain, password: hunter2"):                                 "rejected user plain or the password",
		k.withSASL("mechanism: SCRAM-SHA-512, username: nobody, password: hunter2"):                        "rejected user nobody or the password",
		k.withSASL("mechanism: PLAIN, username: plain, password_file: lost"):                               "cannot read password_file",
		k.withSASL("mechanism: OAUTHBEARER, token: hunter2"):                                               "rejected the token",
		k.withIssuer(url, "hunter2"):                                                                       "cannot get a token for client app from oauth.token_url: the response is 401 invalid_client",
	} {
		log := k.RunOnce(k.WritePipelineWithSection(section, testutil.ForwardingPipeline), testutil.StatusFailed)
		testutil.ExpectContains(t, log, "p.yaml:2:", expected)
		if strings.Contains(log, "hunter2") {
			t.Errorf("the log shows a secret:\n%s", log)
		}
	}
}

func encodePEMPair(t *testing.T, pair tls.Certificate) (cert, key []byte) {
	der, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	testutil.RequireNoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}
