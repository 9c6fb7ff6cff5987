package sql

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strings"
)

// A postgresServer is a URL as libpq reads it.
type postgresServer struct {
	name string
	// parameters also has the URL's user, password, host, port and dbname.
	parameters map[string]string
}

// postgresURL differs from net/url: it may have several hosts, and a host may be an escaped path.
var (
	postgresURL  = regexp.MustCompile(`^(\w+://)(?:([^:/?#@]*)(?::([^/?#@]*))?@)?([^/?#@]*)(?:/([^?#@]*))?(?:\?([^#@]*))?$`)
	postgresHost = regexp.MustCompile(`^(?:\[([^\]]+)\]|([^:\[\]]*))(?::(\d*))?$`)
)

func newPostgres(text string, resolve func(string) string) (database, error) {
	s, ok := parsePostgresURL(text)
	if !ok {
		return nil, errMalformedURL
	}
	for _, name := range []string{"sslrootcert", "sslcert", "sslkey", "passfile", "servicefile"} {
		if path := s.parameters[name]; path != "" && path != "system" {
			s.parameters[name] = resolve(path)
		}
	}
	return s, checkPostgresParameters(s.parameters)
}

func parsePostgresURL(text string) (_ *postgresServer, ok bool) {
	parts := postgresURL.FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	scheme, user, password, authority, name, query := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]
	var hosts, ports []string
	for address := range strings.SplitSeq(authority, ",") {
		if parts = postgresHost.FindStringSubmatch(address); parts == nil {
			return nil, false
		}
		hosts, ports = append(hosts, parts[1]+parts[2]), append(ports, parts[3])
	}
	escaped := map[string]string{"user": user, "password": password, "dbname": name, "host": strings.Join(hosts, ","), "port": strings.Join(ports, ",")}
	if strings.Trim(escaped["port"], ",") == "" {
		delete(escaped, "port")
	}
	maps.DeleteFunc(escaped, func(_, value string) bool { return value == "" })
	for pair := range strings.SplitSeq(query, "&") {
		key, value, hasValue := strings.Cut(pair, "=")
		switch {
		case pair == "":
		case !hasValue || !parameterName.MatchString(key):
			return nil, false
		case pair == "ssl=true" || pair == "requiressl=1":
			escaped["sslmode"] = "require"
		case key == "database":
			escaped["dbname"] = value
		default:
			escaped[key] = value
		}
	}
	s := &postgresServer{name: strings.TrimSuffix(scheme+authority+"/"+name, "/"), parameters: map[string]string{}}
	for key, value := range escaped {
		decoded, err := url.PathUnescape(value) // to libpq, a plus is a plus
		if err != nil || strings.ContainsRune(decoded, 0) {
			return nil, false
		}
		s.parameters[key] = decoded
	}
	return s, true
}

var parameterName = regexp.MustCompile(`^[\w.]+$`)

func (s *postgresServer) String() string { return s.name }

func (s *postgresServer) getEndpoint() endpoint {
	p := s.parameters
	login := maps.Clone(p)
	maps.DeleteFunc(login, func(name, value string) bool {
		return libpqParameters[name].isIncidental || name == "sslmode" && (value == "disable" || value == "allow" || value == "prefer")
	})
	return endpoint{
		host: cmp.Or(p["hostaddr"], p["host"]), port: cmp.Or(p["port"], "5432"), name: cmp.Or(p["dbname"], p["user"]),
		login: fmt.Sprintf("postgres %q", login),
	}
}

// A setting is a server parameter and its value.
type setting struct{ name, value string }

var (
	optionWord   = regexp.MustCompile(`(?s)(?:\\.|[^\s\\])+`)
	optionEscape = regexp.MustCompile(`(?s)\\(.)`)
)

// parseStartupOptions returns the settings in libpq's options: -c name=value, -cname=value or --name=value.
func parseStartupOptions(options string) (settings []setting) {
	previous := ""
	for _, word := range optionWord.FindAllString(options, -1) {
		word = optionEscape.ReplaceAllString(word, "$1")
		assignment := ""
		if previous == "-c" {
			assignment = word
		} else if strings.HasPrefix(word, "-c") || strings.HasPrefix(word, "--") {
			assignment = word[2:]
		}
		if name, value, ok := strings.Cut(assignment, "="); ok {
			settings = append(settings, setting{strings.ReplaceAll(name, "-", "_"), value})
		}
		previous = word
	}
	return settings
}
