package addresslist

import (
	"strings"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// ParseArguments reads IPs, CIDRs and ranges that spaces or commas separate.
func ParseArguments(args []string) ([]v1alpha1.Range, error) {
	var ranges []v1alpha1.Range
	// The shell splits FIRST - LAST in three.
	joined := spacedDash.ReplaceAllString(strings.Join(args, " "), "$1$2$3")
	for text := range strings.FieldsSeq(strings.ReplaceAll(joined, ",", " ")) {
		parsed, err := v1alpha1.ParseRange(text)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, parsed)
	}
	return ranges, nil
}
