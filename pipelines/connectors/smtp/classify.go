package smtp

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
)

// A recipientError is the failure of one RCPT command.
type recipientError struct {
	error
	recipient string
}

func (e recipientError) Unwrap() error { return e.error }

// A rejectionRule recognizes one cause of negative responses. The stage alone does not determine
// the cause: Postfix rejects a client, a HELO name or a sender only after RCPT.
type rejectionRule struct {
	// cause is empty if the record may be the cause.
	cause string
	codes []int
	// status matches an enhanced status code (RFC 3463) without its class, and text the server's text.
	status, text *regexp.Regexp
}

const (
	senderCause = "the server rejects the sender; check from"
	quotaCause  = "the sending quota is exhausted"
)

// rejectionRules is in order of precedence.
var rejectionRules = []rejectionRule{
	{cause: "the server rejects the HELO name; set helo to this machine's fully qualified domain name", text: matchText(`\b(helo|ehlo)\b|qualified host ?name`)},
	{cause: "the server rejects this client", status: matchStatus(`7\.(25|5\d\d|6\d\d|7\d\d)`), text: matchText(`client host|blocked using`)},
	{
		cause: "the server requires authentication or TLS; check username, password and tls", codes: []int{530, 534, 535, 538},
		status: matchStatus(`7\.(8|9|1[0-4]|57)`), text: matchText(`authentication (is )?required|must authenticate|not authenticated|starttls`),
	},
	{
		cause: senderCause, status: matchStatus(`1\.[78]|2\.252|7\.(2[0-46-7]|60)`),
		text: matchText(`sender (address|verify|identity|domain|rejected)|from address|send ?as|not verified|\b(spf|dkim|dmarc)\b`),
	},
	{status: matchStatus(`1\.([1-46]|10)|2\.[13]|3\.4|5\.3|6\.\d+`)}, // the address, the size or the content
	{
		cause: quotaCause, status: matchStatus(`4\.5|1\.90`),
		text: matchText(`(sending|daily|hourly|submission|relay|rate) ?(quota|limit)|too many (messages|mails|emails)|exceeded your`),
	},
	{cause: "the server does not relay for this client; check username and password", status: matchStatus(`7\.(54|64)`), text: matchText(`relay`)},
	{cause: "the server is unavailable or misconfigured", codes: []int{421, 502, 503, 521}, status: matchStatus(`3\.[125]|5\.[15]`)},
}

func matchStatus(pattern string) *regexp.Regexp { return regexp.MustCompile(`^\d\.(` + pattern + `)$`) }
func matchText(pattern string) *regexp.Regexp   { return regexp.MustCompile(`(?i)` + pattern) }

var (
	// quotedInput matches addresses, host names and URLs, which must not count as the server's text.
	quotedInput = regexp.MustCompile(`<[^>]*>|\S*[\w\]][@.][\w\[]+(?:[@.\-/]\S*)?`)
	// recipientText distinguishes a policy against one recipient from one against this client.
	recipientText = matchText(`recipient|mailbox|user|suppress`)
	deniedText    = matchText(`access denied`)
	quotaText     = matchText(`quota`)
)

// findSessionCause returns why the server would reject any record, or "" if it may reject only this one.
func (e responseError) findSessionCause() string {
	text := quotedInput.ReplaceAllStringFunc(e.text, func(token string) string {
		if strings.Contains(token, "Exception") {
			return token // Exchange names its causes as in STOREDRV.Submission.Exception:SendAsDeniedException
		}
		return ""
	})
	for _, rule := range rejectionRules {
		if slices.Contains(rule.codes, e.code) || rule.status != nil && rule.status.MatchString(e.status) || rule.text != nil && rule.text.MatchString(text) {
			return rule.cause
		}
	}
	switch namesRecipient := recipientText.MatchString(text); {
	case e.stage != recipientStage && quotaText.MatchString(text) && !namesRecipient && !strings.HasSuffix(e.status, ".2.2"):
		return quotaCause
	case e.stage == recipientStage && strings.HasPrefix(e.status, "5.7.") && (!namesRecipient || deniedText.MatchString(text)):
		return "the server's policy rejects this client; check username and password"
	default:
		return ""
	}
}

// classifyError marks the failure of a mail transaction. Only a permanent
// rejection of something that the record supplied is a record error.
func (t *messageTemplate) classifyError(err error) error {
	reply, hasResponse := errors.AsType[responseError](err)
	if !hasResponse {
		return pipelines.Transient(err)
	}
	cause := reply.findSessionCause()
	_, literalSender := t.From.Literal()
	rejected, _ := errors.AsType[recipientError](err)
	switch {
	case cause == senderCause && !literalSender:
		cause = ""
	case cause != "":
	case reply.stage == senderStage && literalSender:
		cause = senderCause
	case t.isLiteralRecipient(rejected.recipient):
		cause = "the server rejects a literal recipient; check to, cc and bcc"
	}
	switch {
	case cause != "":
		return pipelines.Outage(fmt.Errorf("%w: %s", err, cause))
	case reply.code >= 500:
		return err
	default:
		return pipelines.Transient(err)
	}
}

// isLiteralRecipient reports whether every mail goes to recipient.
func (t *messageTemplate) isLiteralRecipient(recipient string) bool {
	return slices.ContainsFunc(slices.Concat(t.To, t.Cc, t.Bcc), func(template addressTemplate) bool {
		text, literal := template.Literal()
		address, _ := template.parse(text)
		return literal && address != nil && address.Address == strings.Trim(recipient, "<>")
	})
}
