package smtp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"regexp"
	"strings"
)

// A stage is the part of an SMTP session in which an error occurred.
type stage string

const (
	connectStage   stage = "connecting"
	heloStage      stage = "greeting"
	startTLSStage  stage = "starting TLS"
	authStage      stage = "authenticating"
	senderStage    stage = "sending MAIL FROM"
	recipientStage stage = "sending RCPT TO"
	dataStage      stage = "sending the mail"
)

// A responseError is a negative response. Its message omits the server's text, which
// often repeats an address and may repeat a password.
type responseError struct {
	stage stage
	code  int
	// status is the enhanced status code, such as 5.1.1, if there is one.
	status, text string
}

var (
	enhancedStatus = regexp.MustCompile(`^[245]\.\d{1,3}\.\d{1,3}\b`)
	codeMeanings   = map[int]string{
		421: "not available", 450: "mailbox busy", 451: "internal server error", 452: "insufficient storage", 454: "temporary failure",
		530: "login or TLS required", 535: "credentials rejected", 550: "mailbox unavailable, or rejected by policy",
		552: "too large", 553: "address not allowed", 554: "refused",
	}
)

func (e responseError) Error() string {
	text := strings.TrimSpace(fmt.Sprint("the response is ", e.code, " ", e.status))
	if meaning, ok := codeMeanings[e.code]; ok {
		text += " (" + meaning + ")"
	}
	return text
}

func getResponseCode(err error) int {
	reply, _ := errors.AsType[responseError](err)
	return reply.code
}

// wrapStageError names the stage of an error, and removes the server's text from its message. Nil stays nil.
func wrapStageError(stage stage, err error) error {
	if err == nil {
		return nil
	}
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		err = responseError{stage, reply.Code, enhancedStatus.FindString(reply.Msg), reply.Msg}
	} else if _, ok := errors.AsType[textproto.ProtocolError](err); ok {
		err = errors.New("the response is not SMTP")
	} else if errors.Is(err, io.EOF) {
		err = errors.New("the connection closed")
	}
	return fmt.Errorf("%s: %w", stage, err)
}

func (s *server) failure(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("timed out")
	}
	return fmt.Errorf("mail server %s: %w", s.address(), err)
}
