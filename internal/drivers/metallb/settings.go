package metallb

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
)

// settings are a class's parameters.metallb.
type settings struct {
	// Advertise is L2, BGP or NONE.
	Advertise string `json:"advertise"`
	// LoadBalancerClass is the --lb-class that MetalLB runs with, if any.
	LoadBalancerClass string `json:"loadBalancerClass"`
}

// SettingsKey implements ranges.Settings.
func (*LoadBalancer) SettingsKey() string { return "metallb" }

// CheckSettings implements ranges.Settings.
func (*LoadBalancer) CheckSettings(raw json.RawMessage) error {
	_, err := parseSettings(raw)
	return err
}

func parseSettings(raw json.RawMessage) (*settings, error) {
	// Decoded under its key, so that an error has the whole path.
	var parameters struct {
		MetalLB settings `json:"metallb"`
	}
	unknown, err := strictjson.UnmarshalStrict(fmt.Appendf(nil, `{"metallb":%s}`, raw), &parameters)
	if err != nil {
		return nil, fmt.Errorf("metallb must be an object of strings (%w)", err)
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("%.200s: the keys are metallb.advertise and metallb.loadBalancerClass", unknown[0].Error())
	}
	s := &parameters.MetalLB
	s.Advertise = strings.ToUpper(strings.TrimSpace(s.Advertise))
	switch s.Advertise {
	case "":
		s.Advertise = "L2"
	case "L2", "BGP", "NONE":
	default:
		return nil, errors.New("metallb.advertise must be L2, BGP or None")
	}
	if s.LoadBalancerClass != "" && len(validation.IsQualifiedName(s.LoadBalancerClass)) > 0 {
		return nil, fmt.Errorf("metallb.loadBalancerClass %.100q is not a name such as example.com/metallb", s.LoadBalancerClass)
	}
	return s, nil
}
