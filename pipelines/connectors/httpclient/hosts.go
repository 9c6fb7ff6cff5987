package httpclient

import (
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/schema"
)

// A hostRule is one item of allow_hosts.
type hostRule struct {
	// A rule has a network, or else a name. That of a wildcard is what follows the *.
	network  netip.Prefix
	name     string
	wildcard bool
	// port is 0 for any.
	port uint16
}

var namePattern = regexp.MustCompile(`^(\*|(\*\.)?[\w-]+(\.[\w-]+)*)$`)

// UnmarshalNode implements [schema.Unmarshaler].
func (h *hostRule) UnmarshalNode(n *schema.Node) error {
	var err error
	if h.network, err = netip.ParsePrefix(n.Text); err == nil {
		return nil
	}
	host, ok := strings.Trim(n.Text, "[]"), true
	if name, port, err := net.SplitHostPort(n.Text); err == nil {
		host = name
		h.port, ok = parsePort(port)
	}
	host = canonicalizeHost(host)
	if _, err := netip.ParseAddr(host); !ok || err != nil && !namePattern.MatchString(host) {
		return n.Errorf(`expected one host, such as api.example.com, 127.0.0.1:8080, 10.0.0.0/8, "*.example.com" or "*"`)
	}
	h.name, h.wildcard = strings.CutPrefix(host, "*")
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*hostRule) Describe() schema.Description {
	return schema.Description{Name: "host", JSONSchema: map[string]any{"type": []string{"string", "number", "boolean"}}}
}

func (h hostRule) allowsAnyName() bool { return h.wildcard && h.name == "" }

func (h hostRule) matches(host string, port uint16) bool {
	switch {
	case h.network.IsValid():
		address, err := netip.ParseAddr(host)
		return err == nil && h.network.Contains(address)
	case h.port != 0 && h.port != port:
		return false
	case h.wildcard:
		return strings.HasSuffix(host, h.name)
	default:
		return host == h.name
	}
}

// hostRules are the hosts that may be called.
type hostRules []hostRule

// resolveAllowedHosts completes allow_hosts, and checks it against the URL unless that is nil.
func resolveAllowedHosts(at *schema.Node, given hostRules, target *urlTemplate) (hostRules, error) {
	switch {
	case target == nil:
	case target.fixed == nil && len(given) == 0:
		return nil, at.Get("url").Errorf(`records choose this URL's host, so it needs allow_hosts: a list of hosts, or "*" for any public one`)
	case target.fixed == nil && at.Has("auth") && slices.ContainsFunc(given, hostRule.allowsAnyName):
		return nil, at.Get("allow_hosts").Errorf(`with "*", a record could send the credentials of auth to a host of its own; list the hosts that may have them`)
	case len(given) == 0:
		return hostRules{{name: canonicalizeHost(target.fixed.Hostname())}, {wildcard: true}}, nil
	case target.fixed != nil && given.checkHost(target.fixed) == rejected:
		return nil, at.Get("allow_hosts").Errorf("allow_hosts does not admit %s, the host of url", target.fixed.Host)
	case target.fixed != nil && given.checkHost(target.fixed) == ifPublic && isPrivateLiteral(target.fixed.Hostname()):
		return nil, at.Get("allow_hosts").Errorf("%s, the host of url, is not public, so no wildcard admits it; name it in allow_hosts", target.fixed.Host)
	}
	return given, nil
}

// A hostAccess is the access that the rules grant to a host.
type hostAccess int

const (
	rejected hostAccess = iota
	ifPublic
	byName
)

func (rules hostRules) checkHost(u *url.URL) hostAccess {
	host, best := canonicalizeHost(u.Hostname()), rejected
	port, _ := getPort(u)
	for _, rule := range rules {
		if rule.matches(host, port) {
			if !rule.wildcard {
				return byName
			}
			best = ifPublic
		}
	}
	return best
}

// canonicalizeHost lowers ASCII only: beyond it, net/http has a mapping of its own.
func canonicalizeHost(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSuffix(host, "."))
}

func getPort(u *url.URL) (uint16, bool) {
	switch {
	case u.Port() != "":
		return parsePort(u.Port())
	case u.Scheme == "https":
		return 443, true
	default:
		return 80, true
	}
}

func parsePort(text string) (uint16, bool) {
	port, err := strconv.ParseUint(text, 10, 16)
	return uint16(port), err == nil && port > 0
}

var (
	// nat64 contains an IPv4 address in its last four bytes.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// internalNetworks are those that netip takes for global and not private.
	internalNetworks = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),      // this network
		netip.MustParsePrefix("100.64.0.0/10"),  // carriers, overlays and clouds
		netip.MustParsePrefix("192.0.0.0/24"),   // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),  // benchmarks
		netip.MustParsePrefix("240.0.0.0/4"),    // reserved
		netip.MustParsePrefix("::/64"),          // IPv4-compatible and translated
		netip.MustParsePrefix("64:ff9b:1::/48"), // local NAT64
		netip.MustParsePrefix("2001::/32"),      // Teredo
		netip.MustParsePrefix("2002::/16"),      // 6to4
		netip.MustParsePrefix("fec0::/10"),      // site-local
	}
)

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(internalNetworks, func(network netip.Prefix) bool { return network.Contains(address) })
}

// isPrivateLiteral reports whether host is known not to be public without resolving it.
func isPrivateLiteral(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && !isPublic(address) || canonicalizeHost(host) == "localhost"
}
