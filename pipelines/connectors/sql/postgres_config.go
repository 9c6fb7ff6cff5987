package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var tlsVersions = map[string]uint16{"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}

// buildConfig reads the environment and the files that the URL names. The server settings
// are returned apart, since poolers reject or drop them in the startup packet.
func (s *postgresServer) buildConfig() (_ *pgconn.Config, settings map[string]string, err error) {
	config, err := parsePostgresConfig(s.parameters)
	if err != nil {
		return nil, nil, err
	}
	// pgconn takes what it does not implement for a server setting, from a service file too.
	settings, extra := config.RuntimeParams, map[string]string{}
	for name, p := range libpqParameters {
		extra[name] = cmp.Or(settings[name], os.Getenv(p.variable))
		delete(settings, name)
	}
	if err := checkPostgresParameters(extra); err != nil {
		return nil, nil, err
	}
	addresses := strings.Split(extra["hostaddr"], ",")
	if extra["hostaddr"] != "" && (len(addresses) > 1 && s.parameters["host"] == "" || isSocketPath(config.Host)) {
		// With no host, the address also serves for TLS and the password file.
		parameters := maps.Clone(s.parameters)
		parameters["host"] = extra["hostaddr"]
		if config, err = parsePostgresConfig(parameters); err != nil {
			return nil, nil, err
		}
	}
	config.RuntimeParams = map[string]string{
		"client_encoding": "UTF8", "application_name": cmp.Or(extra["application_name"], extra["fallback_application_name"], "pipectl"),
	}
	if extra["options"] != "" {
		config.RuntimeParams["options"] = extra["options"]
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.DialFunc = newPostgresDialer(extra).DialContext
	configureHosts(config, addresses, extra)
	return config, settings, nil
}

func parsePostgresConfig(parameters map[string]string) (*pgconn.Config, error) {
	var text strings.Builder
	escaper := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for name, value := range parameters {
		if value != "" && (name != "connect_timeout" || value[0] != '-') {
			text.WriteString(name + "='" + escaper.Replace(value) + "' ")
		}
	}
	config, err := pgconn.ParseConfig(text.String())
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, unread
	} else if err != nil { // which quotes the URL
		return nil, errors.New("a parameter of the URL, a file that it names, or a PG variable in the environment is not valid")
	}
	return config, nil
}

func isSocketPath(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	return network == "unix"
}

// configureHosts applies hostaddr, load_balance_hosts and the TLS versions.
func configureHosts(config *pgconn.Config, addresses []string, parameters map[string]string) {
	// A host has up to two attempts in a row: with TLS and without.
	var hosts [][]*pgconn.FallbackConfig
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, attempt := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		if attempt.TLSConfig != nil {
			attempt.TLSConfig.MinVersion = tlsVersions[strings.ToLower(parameters["ssl_min_protocol_version"])]
			attempt.TLSConfig.MaxVersion = tlsVersions[strings.ToLower(parameters["ssl_max_protocol_version"])]
		}
		if last := len(hosts) - 1; last >= 0 && len(hosts[last]) == 1 && isTransportFallback(hosts[last][0], attempt) {
			hosts[last] = append(hosts[last], attempt)
		} else {
			hosts = append(hosts, []*pgconn.FallbackConfig{attempt})
		}
	}
	for i, attempts := range hosts[:min(len(hosts), len(addresses))] {
		for _, attempt := range attempts {
			attempt.Host = cmp.Or(addresses[i], attempt.Host) // its TLSConfig keeps the name to verify
		}
	}
	if parameters["load_balance_hosts"] == "random" {
		shuffleItems(hosts)
		lookup := config.LookupFunc
		config.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
			resolved, err := lookup(ctx, host)
			shuffleItems(resolved)
			return resolved, err
		}
	}
	attempts := slices.Concat(hosts...)
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = attempts[0].Host, attempts[0].Port, attempts[0].TLSConfig, attempts[1:]
}

func isTransportFallback(a, b *pgconn.FallbackConfig) bool {
	return a.Host == b.Host && a.Port == b.Port && (a.TLSConfig == nil) != (b.TLSConfig == nil)
}

func shuffleItems[T any](items []T) {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

func newPostgresDialer(parameters map[string]string) *net.Dialer {
	dialer := &net.Dialer{KeepAlive: -1, Control: newUserTimeoutControl(findNumber(parameters["tcp_user_timeout"]))}
	if isEnabled, err := strconv.Atoi(parameters["keepalives"]); err != nil || isEnabled != 0 {
		dialer.KeepAliveConfig = net.KeepAliveConfig{
			Enable: true, Count: findNumber(parameters["keepalives_count"]),
			Idle:     time.Duration(findNumber(parameters["keepalives_idle"])) * time.Second,
			Interval: time.Duration(findNumber(parameters["keepalives_interval"])) * time.Second,
		}
	}
	return dialer
}
