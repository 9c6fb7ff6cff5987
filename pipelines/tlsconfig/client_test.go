package tlsconfig

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/schema"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func selfSigned(t *testing.T, name string) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	requireNoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	requireNoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	requireNoError(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", certDER), encode("PRIVATE KEY", keyDER)
}

func TestRenewedCertificateIsPresented(t *testing.T) {
	dir := t.TempDir()
	renew := func(name string) {
		cert, key := selfSigned(t, name)
		requireNoError(t, os.WriteFile(filepath.Join(dir, "both.pem"), []byte(cert+key), 0o600))
	}
	renew("old")
	client := Client{Cert: "both.pem", Key: "both.pem"}
	requireNoError(t, client.Resolve(func(name string) string { return filepath.Join(dir, name) }))
	config, err := client.Load()
	requireNoError(t, err)

	renew("new")
	shown, err := config.GetClientCertificate(nil)
	requireNoError(t, err)
	if name := shown.Leaf.Subject.CommonName; name != "new" {
		t.Fatalf("the client shows the %s certificate", name)
	}
}

func TestErrorsOmitThePrivateKey(t *testing.T) {
	cert, key := selfSigned(t, "a")
	other, _ := selfSigned(t, "b")
	body := strings.Split(key, "\n")[1]
	for expected, client := range map[string]Client{
		"does not match":           {Cert: other, Key: schema.Secret(key)},
		"has a passphrase":         {Cert: cert, Key: schema.Secret(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: []byte("sealed")}))},
		"the file that key names":  {Cert: cert, Key: schema.Secret(body)},
		"may have been switched":   {Cert: key, Key: schema.Secret(cert)},
		"contains no certificate":  {CA: key},
		"line breaks must be real": {CA: strings.ReplaceAll(cert, "\n", `\n`)},
	} {
		if _, err := client.Load(); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), body) {
			t.Errorf("got %v, expected %q and no key", err, expected)
		}
	}
}
