package sql

import (
	"crypto/tls"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

func keepPath(path string) string { return path }

func TestUnsupportedLibpqParametersAreRejected(t *testing.T) {
	for _, query := range []string{
		"gssencmode=require", "sslcrl=PRIVATE", "sslcrldir=PRIVATE", "requirepeer=PRIVATE", "sslkeylogfile=PRIVATE", "replication=database",
		"scram_client_key=PRIVATE", "oauth_client_secret=PRIVATE", "target_session_attrs=standby", "sslmode=PRIVATE", "keepalives_idle=PRIVATE",
		"hostaddr=PRIVATE", "hostaddr=127.0.0.1,127.0.0.1", "ssl_min_protocol_version=PRIVATE", "require_auth=PRIVATE",
	} {
		name, _, _ := strings.Cut(query, "=")
		_, err := parseURL("postgres://db.invalid/app?"+query, keepPath)
		if err == nil || !strings.Contains(err.Error(), "parameter "+name+":") || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

func TestHostaddrKeepsTLSServerName(t *testing.T) {
	s, _ := parsePostgresURL("postgres://a.invalid,b.invalid:6/app?hostaddr=127.0.0.1,::1&sslmode=verify-full&ssl_min_protocol_version=TLSv1.3&connect_timeout=30")
	config, settings, err := s.buildConfig()
	if err != nil {
		t.Fatal(err)
	}
	second := config.Fallbacks[0]
	actual := []any{config.Host, config.TLSConfig.ServerName, second.Host, second.Port, second.TLSConfig.ServerName, second.TLSConfig.MinVersion, config.ConnectTimeout, len(settings)}
	expected := []any{"127.0.0.1", "a.invalid", "::1", uint16(6), "b.invalid", uint16(tls.VersionTLS13), 30 * time.Second, 0}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
	t.Setenv("PGSSLCRL", "revoked.pem")
	if _, _, err := s.buildConfig(); err == nil {
		t.Error("PGSSLCRL was ignored")
	}
}

func TestParseStartupOptions(t *testing.T) {
	actual := parseStartupOptions(`-c search_path=a,\ b -crole=c --lock-timeout=1s endpoint=d`)
	if expected := []setting{{"search_path", "a, b"}, {"role", "c"}, {"lock_timeout", "1s"}}; !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

// A URL names the same destination as it does to pgconn, which follows libpq.
func FuzzPostgresURL(f *testing.F) {
	for _, seed := range []string{"u:p%40'\\@h:1/d", "u@[::1]:2,h/d", "u@%2Ftmp/d", "u:a+b@h,i/", "u@h/d", "@@"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parseStartupOptions(text) // must not panic
		s, ok := parsePostgresURL("postgres://" + text)
		if !ok || strings.ContainsAny(text, "? ") { // parameters name files, which pgconn would read
			return
		}
		expected, expectedErr := pgconn.ParseConfig("postgres://" + text)
		actual, err := parsePostgresConfig(s.parameters)
		if err != nil || expectedErr != nil {
			return
		}
		describe := func(c *pgconn.Config) []any {
			return []any{c.User, c.Password, c.Host, c.Port, c.Database, len(c.Fallbacks)}
		}
		if !reflect.DeepEqual(describe(actual), describe(expected)) {
			t.Errorf("got %q, expected %q", describe(actual), describe(expected))
		}
	})
}
