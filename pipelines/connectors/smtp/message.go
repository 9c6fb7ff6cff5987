package smtp

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	netmail "net/mail"
	"slices"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// maxSubjectLength keeps the header's line within SMTP's limit.
const maxSubjectLength = 900

type messageConfig struct {
	From    addressTemplate     `yaml:"from" required:"true" doc:"The sender, as ann@example.com or Ann <ann@example.com>."`
	To      []addressTemplate   `yaml:"to" required:"true" doc:"The recipients. Each item makes one address, or none if it is empty; anything else is a record error."`
	Cc      []addressTemplate   `yaml:"cc" doc:"More recipients, as for to."`
	Bcc     []addressTemplate   `yaml:"bcc" doc:"Recipients whom the mail does not show."`
	ReplyTo []addressTemplate   `yaml:"reply_to" doc:"The Reply-To address."`
	Subject expression.Template `yaml:"subject" required:"true" doc:"One line of up to 900 bytes. A line break becomes a space."`
	Text    expression.Template `yaml:"text" doc:"The body as plain text. With html too, the mail has both."`
	HTML    expression.Template `yaml:"html" doc:"The body as HTML. Interpolated values are escaped, for text or for an attribute in quotes."`
}

// A message is a mail that is ready for the wire.
type message struct {
	sender     string
	recipients []string
	content    []byte
}

type fillFunc = func(*record.Record) ([]byte, error)

// A messageTemplate makes each record's mail.
type messageTemplate struct {
	*messageConfig
	// owner keeps this sink's ids apart from those of any other that gets the record.
	owner string
}

func newMessageTemplate(b *pipelines.Builder, config *messageConfig) (*messageTemplate, error) {
	if !config.Text.IsSet() && !config.HTML.IsSet() {
		return nil, b.Node.Errorf("a mail needs text, html or both")
	}
	if from, literal := config.From.Literal(); literal && strings.TrimSpace(from) == "" {
		return nil, b.Node.Get("from").Errorf("from is empty")
	}
	return &messageTemplate{config, b.Pipeline.Name + "/" + b.ID}, nil
}

// A messageBuilder is what the templates made of one record.
type messageBuilder struct {
	from, to, cc, bcc, replyTo []*netmail.Address
	subject, text, html        []byte
}

func (t *messageTemplate) bind(scope *expression.Scope) func(*record.Record) (*message, error) {
	var d messageBuilder
	fields := []pipelines.Apply{
		bindTarget(&d.from, bindAddresses(scope, "from", t.From)),
		bindTarget(&d.to, bindAddresses(scope, "to", t.To...)),
		bindTarget(&d.cc, bindAddresses(scope, "cc", t.Cc...)),
		bindTarget(&d.bcc, bindAddresses(scope, "bcc", t.Bcc...)),
		bindTarget(&d.replyTo, bindAddresses(scope, "reply_to", t.ReplyTo...)),
		bindTarget(&d.subject, t.Subject.Bind(scope)),
		bindTarget(&d.text, t.Text.Bind(scope)),
		bindTarget(&d.html, t.HTML.BindEscaped(scope, appendHTML)),
	}
	return func(r *record.Record) (*message, error) {
		for _, fill := range fields {
			if err := fill(r); err != nil {
				return nil, err
			}
		}
		return t.buildMessage(&d, r)
	}
}

func bindTarget[T any](field *T, fill func(*record.Record) (T, error)) pipelines.Apply {
	return func(r *record.Record) (err error) {
		*field, err = fill(r)
		return err
	}
}

func appendHTML(dst, inserted []byte) ([]byte, error) {
	return append(dst, html.EscapeString(string(inserted))...), nil
}

func (t *messageTemplate) buildMessage(d *messageBuilder, r *record.Record) (*message, error) {
	switch {
	case len(d.from) == 0:
		return nil, errors.New("from is empty")
	case len(d.to)+len(d.cc)+len(d.bcc) == 0:
		return nil, errors.New("the mail has no recipient")
	case len(d.subject) > maxSubjectLength:
		return nil, fmt.Errorf("the subject is longer than %d bytes", maxSubjectLength)
	}
	m := mail.NewMsg(mail.WithNoDefaultUserAgent())
	m.SetAddrHeaderFromMailAddress(mail.HeaderFrom, d.from...)
	m.SetAddrHeaderFromMailAddress(mail.HeaderTo, d.to...)
	m.SetAddrHeaderFromMailAddress(mail.HeaderCc, d.cc...)
	m.SetAddrHeaderFromMailAddress(mail.HeaderBcc, d.bcc...)
	m.SetAddrHeaderFromMailAddress(mail.HeaderReplyTo, d.replyTo...)
	m.SetMessageIDWithValue(t.buildMessageID(d, r))
	m.Subject(formatSubject(d.subject))
	if t.Text.IsSet() {
		m.AddAlternativeString(mail.TypeTextPlain, string(d.text))
	}
	if t.HTML.IsSet() {
		m.AddAlternativeString(mail.TypeTextHTML, string(d.html))
	}

	var content bytes.Buffer
	_, contentErr := m.WriteTo(&content)
	sender, senderErr := m.GetSender(false)
	recipients, recipientsErr := m.GetRecipients()
	return &message{sender, recipients, content.Bytes()}, errors.Join(contentErr, senderErr, recipientsErr)
}

// formatSubject makes one line of text. A reader's program would decode what looks
// like an encoded word, and go-mail encodes only what is not ASCII.
func formatSubject(text []byte) string {
	line := strings.Join(strings.FieldsFunc(string(text), unicode.IsControl), " ")
	if !strings.Contains(line, "=?") {
		return line
	}
	const wordRunes = 11 // the most that always fit the 75 bytes of a word
	var words []string
	for part := range slices.Chunk([]rune(line), wordRunes) {
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString([]byte(string(part)))+"?=")
	}
	return strings.Join(words, " ")
}

// buildMessageID returns the same id on every replay. Mailboxes drop duplicate ids, so
// a position that can be reused needs the content as well.
func (t *messageTemplate) buildMessageID(d *messageBuilder, r *record.Record) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q%q", t.owner, r.AppendID(nil))
	switch r.SourcePartition.Kind {
	case record.FromQueue: // a job's id is never used again
	case record.FromTopic: // a topic may be made again
		fmt.Fprint(hash, r.Timestamp)
	default:
		fmt.Fprintf(hash, "%q%q%q%q%q%q", d.to, d.cc, d.bcc, d.subject, d.text, d.html)
	}
	_, domain, _ := strings.Cut(d.from[0].Address, "@")
	if strings.ContainsFunc(domain, func(r rune) bool { return r > unicode.MaxASCII }) {
		domain = "pipectl.invalid"
	}
	return fmt.Sprintf("%x@%s", hash.Sum(nil)[:16], domain)
}
