package admin

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/pipelines/listen"
)

// TokenVariable is the environment variable with the token, which on the command line anyone could read.
const TokenVariable = "PIPECTL_ADMIN_TOKEN"

const minTokenLength = 16

// Access is the server's listen address and access control.
type Access struct {
	Address string
	// Hosts are additional names that are allowed in the Host header.
	Hosts []string
	// Token may be empty on loopback.
	Token string
}

// Check does no I/O.
func (a *Access) Check() error {
	host, port, err := net.SplitHostPort(a.Address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		return errors.New("expected a host and a port, such as 127.0.0.1:4040")
	case a.Token == "" && !listen.IsLoopback(host):
		return fmt.Errorf("anyone who can reach %s could read records and state; listen on 127.0.0.1, or set %s", a.Address, TokenVariable)
	case a.Token != "" && len(a.Token) < minTokenLength:
		return fmt.Errorf("%s needs at least %d characters; \"openssl rand -hex 16\" generates one", TokenVariable, minTokenLength)
	case strings.ContainsFunc(a.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("%s has a space, a line break or a character beyond ASCII, which a header cannot carry", TokenVariable)
	}
	return nil
}

// authorize keeps out the pages of other sites, which a browser on this machine
// would let in: by a name of theirs that resolves to this address, or by a form.
func (a *Access) authorize(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if !a.isOwnHost(r) {
			http.Error(w, "the name in the Host header is not allowed; --admin-host adds a name", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isOwnHost ignores the port, which a tunnel or a container may change.
func (a *Access) isOwnHost(r *http.Request) bool {
	asked := getHost(r.Host)
	reached := r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()
	return listen.IsLoopback(asked) || slices.ContainsFunc(append([]string{a.Address, reached}, a.Hosts...), func(own string) bool {
		return strings.EqualFold(getHost(own), asked)
	})
}

func getHost(address string) string { return (&url.URL{Host: address}).Hostname() }

func (a *Access) requireToken(next http.Handler) http.Handler {
	if a.Token == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(a.Token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the run's "+TokenVariable+" as a bearer token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
