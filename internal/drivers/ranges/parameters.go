package ranges

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go4.org/netipx"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Parameters is a class's spec.parameters, understood.
type Parameters struct {
	// Span is the ranges less the exclusions. hosts also lacks the network and broadcast addresses.
	Span, hosts *netipx.IPSet
	// Settings are the load balancer's, and nil for a class that only allocates.
	Settings json.RawMessage
}

// ParseParameters has the load balancer check its own part.
func ParseParameters(class *v1alpha1.IPAddressClass, balancer Settings) (Parameters, error) {
	var fields map[string]json.RawMessage
	if raw := class.Spec.Parameters; raw != nil && len(raw.Raw) > 0 {
		if err := json.Unmarshal(raw.Raw, &fields); err != nil {
			return Parameters{}, err
		}
	}
	var parameters Parameters
	var addresses, exclude []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		var err error
		switch value := fields[key]; key {
		case "addresses":
			err = json.Unmarshal(value, &addresses)
		case "exclude":
			err = json.Unmarshal(value, &exclude)
		case balancer.SettingsKey():
			if string(value) != "null" {
				parameters.Settings = value
			}
		default:
			return Parameters{}, fmt.Errorf("unknown field %.200q: the keys are addresses, exclude and %s", key, balancer.SettingsKey())
		}
		if err != nil {
			return Parameters{}, fmt.Errorf("addresses and exclude must be lists of strings (%w)", err)
		}
	}
	if addresses == nil {
		return Parameters{}, errors.New("addresses is missing: list IPs, CIDRs or ranges, or write [] for a class of hand-made addresses")
	}
	var err error
	if parameters.Span, parameters.hosts, err = parseRanges(addresses, exclude); err != nil {
		return Parameters{}, err
	}
	if parameters.Settings != nil {
		err = balancer.CheckSettings(parameters.Settings)
	}
	return parameters, err
}

func parseRanges(addresses, exclude []string) (span, hosts *netipx.IPSet, err error) {
	var all, usable netipx.IPSetBuilder
	for i, text := range addresses {
		run, err := v1alpha1.ParseRange(text)
		if err != nil {
			return nil, nil, fmt.Errorf("addresses[%d]: %w", i, err)
		}
		all.AddRange(netipx.IPRangeFrom(run.First, run.Last))
		usable.AddRange(netipx.IPRangeFrom(run.Hosts().First, run.Hosts().Last))
	}
	for i, text := range exclude {
		run, err := v1alpha1.ParseRange(text)
		if err != nil {
			return nil, nil, fmt.Errorf("exclude[%d]: %w", i, err)
		}
		all.RemoveRange(netipx.IPRangeFrom(run.First, run.Last))
		usable.RemoveRange(netipx.IPRangeFrom(run.First, run.Last))
	}
	return Build(&all), Build(&usable), nil
}
