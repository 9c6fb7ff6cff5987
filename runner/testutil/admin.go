package testutil

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// An Admin is a pipectl that runs with --admin.
type Admin struct {
	*Service
	// Address is the admin server's, and Token is sent to it unless it is empty.
	Address, Token string
}

var adminAddress = regexp.MustCompile(`url=http://(\S+)\n`)

func StartAdmin(t *testing.T, path string, flags ...string) *Admin {
	t.Helper()
	a := &Admin{Service: StartProgram(t, Binary(t), append([]string{"run", path, "--admin", "127.0.0.1:0"}, flags...)...)}
	a.WaitForLog("msg=started")
	a.Address, a.Client = adminAddress.FindStringSubmatch(a.Log.String())[1], &http.Client{Transport: &http.Transport{}}
	return a
}

// SendRequest takes headers as names and values in turn.
func (a *Admin) SendRequest(method, path string, headers ...string) (int, string) {
	a.T.Helper()
	request, err := http.NewRequestWithContext(a.T.Context(), method, "http://"+a.Address+path, nil)
	RequireNoError(a.T, err)
	if a.Token != "" {
		request.Header.Set("Authorization", "Bearer "+a.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := a.Client.Do(request)
	RequireNoError(a.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	RequireNoError(a.T, err)
	return response.StatusCode, string(body)
}

func (a *Admin) ExpectResponse(expected int, method, path string, headers ...string) string {
	a.T.Helper()
	code, body := a.SendRequest(method, path, headers...)
	if code != expected {
		a.T.Fatalf("%s %s %q got %d %q, expected %d", method, path, headers, code, body, expected)
	}
	return body
}

func (a *Admin) Get(path string) string {
	a.T.Helper()
	return a.ExpectResponse(http.StatusOK, "GET", path)
}

// SumMetric adds up the series of a metric that have all of the labels, or returns -1 if there is none.
func (a *Admin) SumMetric(name string, labels ...string) float64 {
	a.T.Helper()
	sum := -1.0
series:
	for _, found := range regexp.MustCompile(`(?m)^pipectl_`+name+`(\{.*\}) (\S+)$`).FindAllStringSubmatch(a.Get("/metrics"), -1) {
		for _, label := range labels {
			if key, value, _ := strings.Cut(label, "="); !strings.Contains(found[1], key+`="`+value+`"`) {
				continue series
			}
		}
		number, err := strconv.ParseFloat(found[2], 64)
		RequireNoError(a.T, err)
		sum = max(sum, 0) + number
	}
	return sum
}

func (a *Admin) WaitForMetric(expected float64, name string, labels ...string) {
	a.T.Helper()
	WaitUntil(a.T, fmt.Sprint(name, labels, " is ", expected), func() bool { return a.SumMetric(name, labels...) == expected })
}

// OpenTap returns once the tap is open, with a function that waits for its next line.
func (a *Admin) OpenTap(query string) (next func() string) {
	a.T.Helper()
	response, err := (&http.Client{Timeout: Timeout, Transport: a.Client.Transport}).Get("http://" + a.Address + "/api/tap?" + query)
	RequireNoError(a.T, err)
	a.T.Cleanup(func() { response.Body.Close() })
	lines := json.NewDecoder(response.Body)
	return func() string {
		a.T.Helper()
		var line json.RawMessage
		RequireNoError(a.T, lines.Decode(&line))
		return string(line)
	}
}
