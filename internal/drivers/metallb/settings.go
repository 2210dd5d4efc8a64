package metallb

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
)

// settings are a class's parameters.metallb.
type settings struct {
	// Advertise is L2, BGP or NONE.
	Advertise string `json:"advertise"`
	// LoadBalancerClass is the --lb-class that MetalLB runs with, if any.
	LoadBalancerClass string `json:"loadBalancerClass"`
	// Pool names an IPAddressPool of the admin's, which the class uses instead of one of the driver's.
	Pool string `json:"pool"`
	// AllowIPv6OverBGP is the admin's word that MetalLB can do that, where the driver cannot find out.
	AllowIPv6OverBGP bool `json:"allowIPv6OverBGP"`
}

// SettingsKey implements ranges.Settings.
func (*LoadBalancer) SettingsKey() string { return "metallb" }

// CheckSettings implements ranges.Settings.
func (*LoadBalancer) CheckSettings(raw json.RawMessage) (namesPool bool, err error) {
	s, err := parseSettings(raw)
	return err == nil && s.Pool != "", err
}

// settingsIn returns the zero value unless the class is the range driver's, and has valid settings for MetalLB.
func settingsIn(class *v1alpha1.IPAddressClass) settings {
	parameters, err := ranges.ParseParameters(class, &LoadBalancer{})
	if class.Spec.Provisioner != ranges.Name || err != nil || parameters.Settings == nil {
		return settings{}
	}
	s, _ := parseSettings(parameters.Settings) // ParseParameters has checked them.
	return *s
}

func parseSettings(raw json.RawMessage) (*settings, error) {
	// Decoded under its key, so that an error has the whole path.
	var parameters struct {
		MetalLB settings `json:"metallb"`
	}
	unknown, err := strictjson.UnmarshalStrict(fmt.Appendf(nil, `{"metallb":%s}`, raw), &parameters)
	if err != nil {
		return nil, fmt.Errorf("metallb must be an object, with true or false for allowIPv6OverBGP and strings for the rest (%w)", err)
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("%.200s: the keys of metallb are advertise, loadBalancerClass, pool and allowIPv6OverBGP", unknown[0].Error())
	}
	s := &parameters.MetalLB
	s.Advertise = strings.ToUpper(strings.TrimSpace(s.Advertise))
	if s.Pool = strings.TrimSpace(s.Pool); s.Pool != "" {
		if len(validation.IsDNS1123Subdomain(s.Pool)) > 0 {
			return nil, fmt.Errorf("metallb.pool %.100q is not the name of an IPAddressPool", s.Pool)
		}
		if cmp.Or(s.Advertise, "NONE") != "NONE" {
			return nil, errors.New("the driver does not advertise a pool of yours: remove metallb.advertise, and keep your own advertisement")
		}
		s.Advertise = "NONE"
	}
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
