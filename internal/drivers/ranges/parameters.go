package ranges

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Parameters is a class's spec.parameters, understood.
type Parameters struct {
	// Outline is the ranges, and Span the ranges less the exclusions. Hosts also lacks the network and broadcast addresses.
	Outline, Span, Hosts *netipx.IPSet
	// Settings are the load balancer's, and nil for a class that only allocates.
	Settings json.RawMessage
	// Taken returns the IPs that no claim of the class could get, given its addresses. It is set for a LoadBalancer's ConfigureClass.
	Taken func(addresses []v1alpha1.IPAddress) *netipx.IPSet

	excluded *netipx.IPSet
	// subnetEnds are the network and broadcast addresses that Hosts lacks.
	subnetEnds []netip.Addr
	// namesPool is set if the ranges are those of a pool of the admin's. They are empty until setRanges has them.
	namesPool bool
	// blankSettings is set if the load balancer's key has no value.
	blankSettings bool
}

// ParseParameters has the load balancer check its own part.
func ParseParameters(class *v1alpha1.IPAddressClass, balancer Settings) (Parameters, error) {
	var p Parameters
	addresses, exclude, err := p.decode(class, balancer.SettingsKey())
	if err == nil && p.Settings != nil {
		p.namesPool, err = balancer.CheckSettings(p.Settings)
	}
	switch {
	case err != nil:
		return Parameters{}, err
	case p.namesPool && len(addresses) > 0:
		return Parameters{}, fmt.Errorf("addresses and %s.pool both give the ranges: remove one of them", balancer.SettingsKey())
	case !p.namesPool && addresses == nil:
		return Parameters{}, errors.New("addresses is missing: list IPs, CIDRs or ranges, or write [] for a class of hand-made addresses")
	}
	included, err := parseRanges("addresses", addresses)
	if err != nil {
		return Parameters{}, err
	}
	for i, run := range included {
		if err := checkUnicast(run); err != nil {
			return Parameters{}, fmt.Errorf("addresses[%d]: %w", i, err)
		}
	}
	excluded, err := parseRanges("exclude", exclude)
	if err != nil {
		return Parameters{}, err
	}
	p.excluded = SetOf(excluded)
	p.setRanges(included, &netipx.IPSet{})
	return p, nil
}

// decode keeps the load balancer's settings, and returns the two lists.
func (p *Parameters) decode(class *v1alpha1.IPAddressClass, settingsKey string) (addresses, exclude []string, err error) {
	var fields map[string]json.RawMessage
	if raw := class.Spec.Parameters; raw != nil && len(raw.Raw) > 0 {
		if err := json.Unmarshal(raw.Raw, &fields); err != nil {
			return nil, nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch value := fields[key]; key {
		case "addresses":
			err = json.Unmarshal(value, &addresses)
		case "exclude":
			err = json.Unmarshal(value, &exclude)
		case settingsKey:
			if p.blankSettings = string(value) == "null"; !p.blankSettings {
				p.Settings = value
			}
		default:
			return nil, nil, fmt.Errorf("unknown field %.200q: the keys are addresses, exclude and %s", key, settingsKey)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("addresses and exclude must be lists of strings (%w)", err)
		}
	}
	return addresses, exclude, nil
}

func parseRanges(field string, texts []string) ([]v1alpha1.Range, error) {
	runs := make([]v1alpha1.Range, len(texts))
	for i, text := range texts {
		var err error
		if runs[i], err = v1alpha1.ParseRange(text); err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return runs, nil
}

func (p *Parameters) setRanges(included []v1alpha1.Range, unusable *netipx.IPSet) {
	var hosts []v1alpha1.Range
	for _, run := range included {
		hosts = append(hosts, run.Hosts())
	}
	p.Outline = SetOf(included)
	p.Span = Without(p.Outline, p.excluded)
	p.Hosts = Without(SetOf(hosts), p.excluded, unusable)

	p.subnetEnds = nil
	for _, run := range Without(p.Span, p.Hosts, unusable).Ranges() {
		for ip := run.From(); run.Contains(ip); ip = ip.Next() {
			p.subnetEnds = append(p.subnetEnds, ip)
		}
	}
}

// notUnicast are the IPs at which no client could reach a Service.
var notUnicast = []struct {
	kind   string
	subnet netip.Prefix
}{
	{"unspecified", netip.MustParsePrefix("0.0.0.0/32")},
	{"unspecified", netip.MustParsePrefix("::/128")},
	{"loopback", netip.MustParsePrefix("127.0.0.0/8")},
	{"loopback", netip.MustParsePrefix("::1/128")},
	{"link-local", netip.MustParsePrefix("169.254.0.0/16")},
	{"link-local", netip.MustParsePrefix("fe80::/10")},
	{"multicast", netip.MustParsePrefix("224.0.0.0/4")},
	{"multicast", netip.MustParsePrefix("ff00::/8")},
	{"broadcast", netip.MustParsePrefix("255.255.255.255/32")},
	{"IPv4-mapped", netip.MustParsePrefix("::ffff:0:0/96")},
}

func checkUnicast(run v1alpha1.Range) error {
	for _, special := range notUnicast {
		if netipx.IPRangeFrom(run.First, run.Last).Overlaps(netipx.RangeOfPrefix(special.subnet)) {
			return fmt.Errorf("it has %s IPs (%s), at which no client can reach a Service", special.kind, special.subnet)
		}
	}
	return nil
}

// describeSubnetEnds returns a sentence on those of a family, or with Dual of both, or "" if there are none.
func (p *Parameters) describeSubnetEnds(family v1alpha1.Family) string {
	const most = 8
	var texts []string
	for _, ip := range p.subnetEnds {
		if slices.Contains(family.Expand(), v1alpha1.FamilyOf(ip)) {
			texts = append(texts, ip.String())
		}
	}
	if len(texts) == 0 {
		return ""
	}
	list := strings.Join(texts[:min(len(texts), most)], ", ")
	if len(texts) > most {
		list += fmt.Sprintf(" and %d more", len(texts)-most)
	}
	return fmt.Sprintf("The network and broadcast addresses of CIDRs are skipped (%s): a range written as FIRST-LAST includes them.", list)
}
