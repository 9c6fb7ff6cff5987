package sql

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// A libpqParameter is a connection parameter that libpq documents. Any other
// parameter of a URL is a server setting, such as search_path.
type libpqParameter struct {
	// pattern matches the supported values, unless it is empty, and expected describes them.
	pattern, expected string
	// variable is its environment variable, if pgconn does not read that.
	variable string
	// isIncidental is set if sinks that differ in it may share a connection to one database.
	isIncidental bool
}

func allowValues(values ...string) libpqParameter {
	return libpqParameter{pattern: strings.Join(values, "|"), expected: "expected one of " + strings.Join(values, ", ")}
}

// rejectValues accepts only the empty value, which libpq takes as unset.
func rejectValues(variable, reason string) libpqParameter {
	return libpqParameter{pattern: "^", expected: reason + "; remove it", variable: variable}
}

var libpqParameters = func() map[string]libpqParameter {
	const noRevocation, noOAuth, noSCRAMKey = "certificate revocation lists are not supported", "OAuth is not supported", "SCRAM keys are not supported, only a password"
	incidental := libpqParameter{isIncidental: true}
	count := libpqParameter{pattern: `-?\d{1,9}`, expected: "expected an integer", isIncidental: true}
	tlsVersion := func(variable string) libpqParameter {
		return libpqParameter{pattern: `(?i)TLSv1(\.[123])?`, expected: "expected one of TLSv1, TLSv1.1, TLSv1.2, TLSv1.3", variable: variable}
	}
	protocol := allowValues("3.0", "3.2", "latest")
	return map[string]libpqParameter{
		"host": incidental, "dbname": incidental, "application_name": incidental, "fallback_application_name": incidental,
		"hostaddr":        {variable: "PGHOSTADDR", isIncidental: true},
		"port":            {pattern: `\d{0,5}(,\d{0,5})*`, expected: "expected a port number for each host", isIncidental: true},
		"connect_timeout": count, "tcp_user_timeout": count,
		"keepalives": count, "keepalives_idle": count, "keepalives_interval": count, "keepalives_count": count,
		"load_balance_hosts": {pattern: "disable|random", expected: "expected one of disable, random", variable: "PGLOADBALANCEHOSTS"},
		"target_session_attrs": {
			pattern: "any|read-write|primary", expected: "the sink writes, so expected one of any, read-write, primary",
		},
		"user": {}, "password": {}, "passfile": {}, "service": {}, "servicefile": {}, "options": {},
		"require_auth":    {pattern: `(!?(password|md5|gss|sspi|scram-sha-256|oauth|none)(,|$))+`, expected: "expected a list of methods, such as scram-sha-256,md5"},
		"channel_binding": allowValues("disable", "prefer", "require"),

		"min_protocol_version": protocol, "max_protocol_version": protocol,
		"sslcert": {}, "sslkey": {}, "sslpassword": {}, "sslrootcert": {},
		"sslmode":                  allowValues("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
		"sslnegotiation":           allowValues("postgres", "direct"),
		"sslcertmode":              allowValues("disable", "allow", "require"),
		"sslsni":                   allowValues("0", "1"),
		"ssl_min_protocol_version": tlsVersion("PGSSLMINPROTOCOLVERSION"),
		"ssl_max_protocol_version": tlsVersion("PGSSLMAXPROTOCOLVERSION"),

		// These have no effect: rows are always sent as UTF-8, servers have dropped TLS
		// compression, and the rest applies only to GSSAPI.
		"client_encoding": incidental, "sslcompression": incidental, "requiressl": allowValues("0"),
		"krbsrvname": incidental, "gsslib": incidental, "gssdelegation": incidental,

		"gssencmode":    {pattern: "disable|prefer", expected: "GSSAPI encryption is not supported; use sslmode=verify-full", variable: "PGGSSENCMODE", isIncidental: true},
		"replication":   {pattern: "(?i)false|off|no|0", expected: "a replication connection cannot write rows; remove it", isIncidental: true},
		"requirepeer":   rejectValues("PGREQUIREPEER", "checking the operating system user of the server is not supported"),
		"sslkeylogfile": rejectValues("", "logging TLS keys is not supported"),
		"sslcrl":        rejectValues("PGSSLCRL", noRevocation), "sslcrldir": rejectValues("PGSSLCRLDIR", noRevocation),
		"scram_client_key": rejectValues("", noSCRAMKey), "scram_server_key": rejectValues("", noSCRAMKey),
		"oauth_issuer": rejectValues("", noOAuth), "oauth_client_id": rejectValues("", noOAuth), "oauth_client_secret": rejectValues("", noOAuth),
		"oauth_scope": rejectValues("", noOAuth), "oauth_ca_file": rejectValues("", noOAuth),
	}
}()

// checkPostgresParameters quotes no value, as a part of a password may have become one.
func checkPostgresParameters(parameters map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		p, value := libpqParameters[name], parameters[name]
		if p.pattern != "" && value != "" && !regexp.MustCompile("^(?:"+p.pattern+")$").MatchString(value) {
			return fmt.Errorf("parameter %s: %s", name, p.expected)
		}
	}
	if parameters["hostaddr"] == "" {
		return nil
	}
	addresses := strings.Split(parameters["hostaddr"], ",")
	for _, address := range addresses {
		if _, err := netip.ParseAddr(address); err != nil && address != "" {
			return errors.New("parameter hostaddr: expected IP addresses; put a name in host")
		}
	}
	if host := parameters["host"]; host != "" && strings.Count(host, ",")+1 != len(addresses) {
		return errors.New("parameter hostaddr: expected one address for each host")
	}
	return nil
}
