package httpclient

import (
	"compress/flate"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
)

// maxRetryAfter caps the delay of a Retry-After header.
const maxRetryAfter = time.Hour

// A status such as 404 may be about one record or about the URL. It counts as the
// record's only after a success, and only this many times in a row.
const maxConsecutiveRejections = 100

// A rejectedError is a permanent error that is returned through net/http.
type rejectedError struct {
	message string
	scope   errorScope
}

func (r rejectedError) Error() string { return r.message }

// An errorScope is the set of requests that an error would affect alike.
type errorScope int

const (
	recordScope errorScope = iota
	urlScope
	hostScope
)

// affectsAllRecords reports whether the configuration, and no record, selects that scope.
func (c *caller) affectsAllRecords(scope errorScope) bool {
	_, literal := c.URL.Literal()
	return scope == urlScope && literal || scope == hostScope && c.request.url.fixed != nil
}

func getStatusScope(status int) errorScope {
	switch status {
	case http.StatusPaymentRequired, http.StatusMethodNotAllowed, http.StatusMisdirectedRequest, http.StatusUpgradeRequired:
		return hostScope
	case http.StatusForbidden, http.StatusNotFound, http.StatusNotAcceptable, http.StatusGone,
		http.StatusMultipleChoices, http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return urlScope
	default:
		return recordScope
	}
}

// transientStatuses are the transient errors below 500. Rejected credentials are
// among them, since every record after this one would fail as well.
var transientStatuses = []int{
	http.StatusUnauthorized, http.StatusProxyAuthRequired,
	http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests,
}

// classifyStatus returns nil for a status that is a success.
func (c *caller) classifyStatus(response *http.Response) error {
	status := response.StatusCode
	if isSuccess(status) || slices.Contains(c.OKStatuses, status) {
		if c.rejectionBudget.Load() < maxConsecutiveRejections {
			c.rejectionBudget.Store(maxConsecutiveRejections)
		}
		return nil
	}
	// The service's own wording may repeat what it was sent.
	err := fmt.Errorf("%s: the response is %s", c.request, strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))))
	switch {
	case slices.Contains(c.RecordErrorStatuses, status):
	case status >= 500 || slices.Contains(transientStatuses, status) || slices.Contains(c.RetryStatuses, status):
		return pipelines.TransientAfter(err, parseRetryAfter(response.Header, time.Now()))
	case c.affectsAllRecords(getStatusScope(status)) && c.rejectionBudget.Add(-1) < 0:
		return pipelines.Outage(fmt.Errorf("%w; check url, method and auth, or list %d under record_error_statuses if one record can cause it", err, status))
	}
	if response.ContentLength != 0 {
		return fmt.Errorf("%w; --log-level debug shows the path and the response body", err)
	}
	return err
}

// parseRetryAfter parses seconds or a date, which is relative to the response's Date header if it has one.
func parseRetryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// classifyTransportError classifies the failure of an attempt that got no complete response.
func (c *caller) classifyTransportError(attempt context.Context, cause error, connected bool) error {
	reason, isPermanent := describeTransportError(cause)
	scope := urlScope
	if rejected, ok := errors.AsType[rejectedError](cause); ok {
		reason, isPermanent, scope = rejected.message, true, rejected.scope
	} else if attempt.Err() != nil {
		reason = fmt.Sprintf("timed out after %s", c.Timeout)
	}
	err := fmt.Errorf("%s: %s", c.request, reason)
	switch {
	case !connected && c.affectsAllRecords(hostScope), isPermanent && c.affectsAllRecords(scope):
		return pipelines.Outage(err)
	case isPermanent:
		return err
	default:
		return pipelines.Transient(err)
	}
}

// describeTransportError replaces the message of an error, because those of net/http quote
// URLs, hosts and responses. It also reports whether the error is permanent.
func describeTransportError(err error) (reason string, isPermanent bool) {
	if reason := tlsconfig.Distrust(err); reason != "" {
		return reason, true
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return "the service does not support TLS", true
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum), errors.As(err, new(flate.CorruptInputError)):
		return "the response is not valid gzip", true
	case errors.As(err, new(*net.DNSError)):
		return "the host's name cannot be resolved", false
	case errno != 0:
		return errno.Error(), false
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection closed before the response was complete", false
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "remote error" {
		return "the service ended the connection with " + failed.Err.Error(), false
	}
	return "the connection failed, or the response is not valid HTTP", false
}
