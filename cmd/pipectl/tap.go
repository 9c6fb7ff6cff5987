package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/runner/admin"
)

type tapFlags struct{ rate, count uint }

func newTapCommand() *cobra.Command {
	var f tapFlags
	cmd := &cobra.Command{
		Use:   "tap ADDR [STEP]",
		Short: "Watch the records of a running pipeline",
		Long: `Print a sample of the records that leave a source or a step, or that reach a
sink, as lines of JSON. ADDR is the --admin address of the run, and its token,
if it has one, is taken from ` + admin.TokenVariable + `.

STEP is an id, or as much of PIPELINE/ROLE/ID as it takes. Without it, the names
are listed. A tap never slows the pipeline: it drops the records that it cannot keep up with.`,
		Example: "  pipectl tap 127.0.0.1:4040 filter\n  pipectl tap 127.0.0.1:4040 sink/kafka --count 5",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return errors.New("tap needs the --admin address of a run, and a step")
			}
			return nil
		},
		RunE: f.run,
	}
	cmd.Flags().UintVar(&f.rate, "rate", 10, "print at most `N` records a second")
	cmd.Flags().UintVar(&f.count, "count", 0, "exit after `N` records")
	return cmd
}

func (f *tapFlags) run(cmd *cobra.Command, args []string) error {
	reading, _, release := watchSignals(cmd.Context())
	defer release()
	request, err := f.request(args[0], strings.Join(args[1:], ""))
	if err != nil {
		return badInputError{err}
	}
	// A dedicated transport uses no proxy and follows no redirect, either of which would receive the token.
	response, err := new(http.Transport).RoundTrip(request.WithContext(reading))
	if err != nil {
		return fmt.Errorf("cannot reach a run with --admin %s: %w", request.Host, err)
	}
	defer response.Body.Close()
	if err := parseErrorResponse(response); err != nil {
		return err
	}
	lines := bufio.NewReader(response.Body)
	for range cmp.Or(f.count, math.MaxUint) {
		line, err := lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) || reading.Err() != nil:
			return nil
		case err != nil:
			return fmt.Errorf("lost the connection to the run at %s: %w", request.Host, err)
		}
		if err := printOut(cmd, line); err != nil {
			return err
		}
	}
	return nil
}

func (f *tapFlags) request(address, step string) (*http.Request, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Scheme == "http" && base.Port() == "" {
		return nil, errors.New("the address needs a host and a port, such as 127.0.0.1:4040")
	}
	target := base.JoinPath("/api/tap")
	target.RawQuery = url.Values{"step": {step}, "rate": {strconv.FormatUint(uint64(f.rate), 10)}}.Encode()
	request, err := http.NewRequest(http.MethodGet, target.String(), nil)
	if token := os.Getenv(admin.TokenVariable); err == nil && token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request, err
}

func parseErrorResponse(response *http.Response) error {
	kind := response.Header.Get("Content-Type")
	if kind == admin.TapType {
		return nil
	}
	// A pipeline's http source, whose port is easily taken for this one, rejects in JSON.
	refusals := []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}
	if !strings.HasPrefix(kind, "text/plain") || !slices.Contains(refusals, response.StatusCode) {
		return fmt.Errorf("%s is not the --admin address of a run: it responded %s", response.Request.Host, response.Status)
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	return badInputError{errors.New(strings.TrimSpace(string(text)))}
}
