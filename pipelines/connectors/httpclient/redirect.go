package httpclient

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

const maxRedirects = 10

// safeRedirectHeaders may follow a redirect anywhere. Any other could be a credential.
var safeRedirectHeaders = []string{"Accept", "Accept-Language", "User-Agent"}

// checkRedirect decides whether next is sent, and strips it of what its host must not see.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first, last, status := via[0], via[len(via)-1], next.Response.StatusCode
	isElsewhere := func(r *http.Request) bool { return !isSameOrigin(first.URL, r.URL) }
	left := isElsewhere(next) || slices.ContainsFunc(via, isElsewhere)
	switch _, err := parseURL(next.URL.String()); {
	case err != nil:
		return rejectedError{"the response is a redirect, but " + err.Error(), urlScope}
	case len(via) > maxRedirects:
		return rejectedError{fmt.Sprintf("there are more than %d redirects", maxRedirects), urlScope}
	case next.Method != last.Method && status != http.StatusSeeOther:
		// The GET would succeed, and the record would never have arrived.
		return rejectedError{fmt.Sprintf("the response is a redirect (%d) that would turn the request into a GET; give the final URL", status), hostScope}
	case left && next.ContentLength > 0:
		return rejectedError{fmt.Sprintf("the response is a redirect (%d) that would take the body to another host, %q; give the final URL", status, next.URL.Host), hostScope}
	}
	if left {
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !slices.Contains(safeRedirectHeaders, name) })
	}
	if first.Header.Get("Referer") == "" {
		next.Header.Del("Referer") // net/http puts the last URL there, query and all
	}
	return nil
}

// isSameOrigin holds for one scheme, host and port, and for the step up to https.
func isSameOrigin(from, to *url.URL) bool {
	fromPort, _ := getPort(from)
	toPort, _ := getPort(to)
	upgrade := from.Scheme == "http" && fromPort == 80 && to.Scheme == "https" && toPort == 443
	return canonicalizeHost(from.Hostname()) == canonicalizeHost(to.Hostname()) && (upgrade || from.Scheme == to.Scheme && fromPort == toPort)
}
