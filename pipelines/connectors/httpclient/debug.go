package httpclient

import (
	"cmp"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/schema"
)

const (
	// maxLoggedBytes bounds a logged path or response body.
	maxLoggedBytes = 1 << 10
	// maxRedactedBytes is how much of a body is read, so that truncation does not split a secret.
	maxRedactedBytes = 16 << 10
	// minSecretLength keeps values such as "1" from being redacted all over a body.
	minSecretLength = 4
)

// A responseLogger logs failed requests at the debug level, which may show record
// content, but no credential, header value, query or environment variable.
type responseLogger struct {
	log    *slog.Logger
	config *requestConfig
	node   *schema.Node
}

// logFailure does nothing on a nil responseLogger.
func (l *responseLogger) logFailure(request *http.Request, status int, body io.Reader) {
	if l == nil {
		return
	}
	data, _ := io.ReadAll(io.LimitReader(body, maxRedactedBytes))
	path, text := l.formatPath(request), string(data)
	secrets := l.listSecrets(request)
	if path != request.URL.EscapedPath() {
		secrets = append(secrets, request.URL.EscapedPath())
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	text = l.node.Get("url").Conceal(text)
	for _, header := range l.node.Get("headers").Fields {
		text = header.Value.Conceal(text)
	}
	l.log.Debug("HTTP request failed", "at", l.node.Position().String(), "method", request.Method, "host", request.URL.Host,
		"path", path[:min(len(path), maxLoggedBytes)], "status", status, "response_body", text[:min(len(text), maxLoggedBytes)])
}

// beforePath matches a URL's scheme and authority, and afterPath its query and fragment.
var (
	beforePath = regexp.MustCompile(`^(?i)https?://[^/?#]*`)
	afterPath  = regexp.MustCompile(`(?s)[?#].*`)
)

// formatPath returns the path, with environment variables by name: a webhook's path is its secret.
func (l *responseLogger) formatPath(request *http.Request) string {
	node, text := l.node.Get("url"), request.URL.String()
	if !strings.HasPrefix(text, l.config.URL.Prefix()) {
		text = node.Text // parsing has re-encoded the URL, so a variable's value may not match
	}
	return afterPath.ReplaceAllString(beforePath.ReplaceAllString(node.Conceal(text), ""), "")
}

// listSecrets returns what request carries that a response must not echo into the log.
func (l *responseLogger) listSecrets(request *http.Request) []string {
	password, _ := request.URL.User.Password()
	secrets := []string{password, request.URL.RawQuery}
	if auth := l.config.Auth; auth != nil {
		secrets = append(secrets, string(auth.Password))
	}
	for _, values := range request.URL.Query() {
		secrets = append(secrets, values...)
	}
	for name, values := range request.Header {
		if name != "Content-Type" && !slices.Contains(safeRedirectHeaders, name) {
			_, credentials, _ := strings.Cut(values[0], " ") // after a scheme such as Bearer
			secrets = append(secrets, values[0], credentials)
		}
	}
	return secrets
}
