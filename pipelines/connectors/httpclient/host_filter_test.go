package httpclient

import (
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
)

const (
	notListed = "!not in allow_hosts"
	notPublic = "!which no wildcard admits"
)

// redirector sends a request on to its "to", and else describes it.
func redirector(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		status, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		w.Header().Set("Location", to)
		w.WriteHeader(max(status, http.StatusMovedPermanently))
		return
	}
	body, _ := io.ReadAll(r.Body)
	fmt.Fprint(w, r.Method, r.Header["Authorization"], r.Header["X-Key"], r.Header["Referer"], len(body))
}

const reached = "GET[] [] [] 0"

func TestAllowHostsHoldsAcrossRedirects(t *testing.T) {
	for rules, cases := range map[string]map[string]string{
		`"*"`: {
			"b.example": reached, "203.0.113.9": reached, "[2001:db8::1]": reached,
			"localhost": notPublic, "inner.example": notPublic, "link.example": notPublic,
			"127.0.0.1": notPublic, "[::1]": notPublic, "[::ffff:10.0.0.1]": notPublic, "0.0.0.0": notPublic,
		},
		`"*.example"`:           {"a.b.example": reached, "example": notListed, "badexample": notListed, "inner.example": notPublic},
		`"*", inner.example`:    {"INNER.example": reached, "10.0.0.1": notPublic},
		`127.0.0.1:81, "[::1]"`: {"127.0.0.1:81": reached, "127.0.0.1": notListed, "localhost:81": notListed, "[0::1]:9": reached},
		`10.0.0.0/8`:            {"10.1.2.3": reached, "192.168.0.1": notListed, "inner.example": notListed},
		`b.example`:             {"b.example.": reached, "b.example:secret@other.example": notListed, "b.example.other": notListed, "a.b.example": notListed},
	} {
		r := newFixture(t, asText+"url: '{{ value }}', allow_hosts: [first.test, "+rules+"]", redirector)
		for host, expected := range cases {
			r.expect("http://"+host+"/", expected)
			r.expect("http://first.test/?to="+url.QueryEscape("http://"+host+"/"), expected)
		}
	}
}

func TestRedirectsFromALiteralHostStayPublic(t *testing.T) {
	r := newFixture(t, asText+"url: 'http://localhost/?to={{ value }}'", redirector)
	r.expect("http://localhost:81/", reached)
	r.expect("http://b.example/", reached)
	r.expect("http://inner.example/", notPublic)
}

func TestWildcardRejectsLoopbackOnTheRealDialer(t *testing.T) {
	r := newFixture(t, "url: '{{ value }}', allow_hosts: '*'", func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") })
	r.guard.dial = dialNetwork
	r.expect(r.server.URL, notPublic)
}

func TestProxyServesNamedHostsOnly(t *testing.T) {
	if g := newHostFilter(nil, 1); g.named.Proxy == nil || g.public.Proxy != nil {
		t.Error("only named hosts may take the environment's proxy")
	}
	r := newFixture(t, asText+"url: '{{ value }}', allow_hosts: ['*', named.example]", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	r.guard.named.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "localhost:3128"})
	r.expect("http://named.example/a", "http://named.example/a") // as a proxy is asked
	r.expect("http://b.example/a", "/a")
	r.expect("http://inner.example/a", notPublic)
}

func TestPublicAddresses(t *testing.T) {
	for expected, addresses := range map[bool]string{
		true: "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::203.0.113.1",
		false: "127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 fe80::1%eth0 fd00::1 fec0::1%eth0 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != expected {
				t.Errorf("isPublic(%s) is not %t", address, expected)
			}
		}
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	for credentials, sent := range map[string]string{
		"url: 'http://a.example/?to={{ value }}', auth: {bearer: t}": "GET[Bearer t] [k] [] 0",
		"url: 'http://u:p@a.example/?to={{ value }}'":                "GET[Basic dTpw] [k] [] 0",
	} {
		r := newFixture(t, asText+"headers: {X-Key: k}, "+credentials, redirector)
		r.expect("/next", sent)
		for _, elsewhere := range []string{"//b.example/", "http://sub.a.example/", "http://a.example:81/", "http://b.example/?to=http://a.example/"} {
			r.expect(elsewhere, reached)
		}
	}
}

func TestRedirectsLoseNoBody(t *testing.T) {
	r := newFixture(t, asText+"url: '{{ value }}', allow_hosts: '*', body: '\"abc\"'", redirector)
	r.expect("http://a.example/307?to=/", "POST[] [] [] 3")
	r.expect("http://a.example/303?to=http://b.example/", reached)
	r.expect("http://a.example/302?to=/secret", "!turn the request into a GET")
	r.expect("http://a.example/308?to=http://b.example/", "!take the body to another host")
	r.expect("http://a.example/303?to=ftp://secret/", "!must start with http")

	loop := newFixture(t, "url: http://a.example", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) })
	_, err := loop.call("")
	expectErrorClass(t, err, pipelines.OutageError, "more than 10 redirects")
}
