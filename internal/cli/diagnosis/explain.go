package diagnosis

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
)

// ErrBadArgument marks an argument that cannot name anything, in any cluster.
var ErrBadArgument = errors.New("is not claim/NAME, service/NAME, ipaddr/NAME or an IP")

// Query is what to explain.
type Query struct {
	// Argument is claim/NAME, service/NAME, ipaddr/NAME or an IP.
	Argument      string
	Namespace     string
	AllNamespaces bool
}

// Explanation is the objects that are linked to one, and what is wrong with them.
type Explanation struct {
	Objects  []State  `json:"objects"`
	Findings Findings `json:"findings"`
	// Unseen describes what the user has no right to list.
	Unseen []string `json:"unseen"`
}

// State describes one object in a few sentences.
type State struct {
	Object string `json:"object"`
	State  string `json:"state"`
}

// explainer follows the links between Services, claims, classes and addresses.
type explainer struct {
	*snapshot.Snapshot
	*Explanation
	visited     sets.Set[string]
	lastWarning func(client.Object) string
}

// Explain starts from what the query names. lastWarning returns the note of an object's latest Warning, or "".
func Explain(s *snapshot.Snapshot, query Query, lastWarning func(client.Object) string) (*Explanation, error) {
	result := &Explanation{Findings: Findings{}, Unseen: []string{}}
	for _, k := range s.Forbidden {
		if k.Namespaced {
			result.Unseen = append(result.Unseen, k.GVK.Kind+" objects outside namespace "+query.Namespace)
		} else if k != kinds.Namespace && k != kinds.Node {
			result.Unseen = append(result.Unseen, k.GVK.Kind+" objects")
		}
	}
	x := &explainer{Snapshot: s, Explanation: result, visited: sets.New[string](), lastWarning: lastWarning}
	if err := x.startFrom(query); err != nil {
		return nil, err
	}
	switch {
	case len(result.Objects) > 0:
		return result, nil
	case len(result.Unseen) > 0:
		return nil, fmt.Errorf("found no %s in namespace %s, and may not see %s", query.Argument, query.Namespace, strings.Join(result.Unseen, ", "))
	}
	return nil, fmt.Errorf("found no %s, looking from namespace %s", query.Argument, query.Namespace)
}

func (x *explainer) startFrom(query Query) error {
	argument := query.Argument
	meant := func(k *kinds.Kind, object client.Object) bool {
		name, found := k.Cut(argument)
		return found && object.GetName() == name && (query.AllNamespaces || object.GetNamespace() == query.Namespace)
	}
	for i := range x.AllServices {
		if meant(kinds.Service, &x.AllServices[i]) {
			x.visitService(&x.AllServices[i])
		}
	}
	for i := range x.AllClaims {
		if meant(kinds.Claim, &x.AllClaims[i]) {
			x.visitClaim(&x.AllClaims[i])
		}
	}
	_, isService := kinds.Service.Cut(argument)
	_, isClaim := kinds.Claim.Cut(argument)
	_, isAddress := kinds.Address.Cut(argument)
	address, _ := x.FindAddress(argument)
	switch ip, err := v1alpha1.ParseIP(strings.TrimSpace(argument)); {
	case err == nil:
		x.visitIP(ip)
	case address != nil:
		x.visitAddress(address)
	case !isService && !isClaim && !isAddress:
		return fmt.Errorf("%q %w", argument, ErrBadArgument)
	}
	return nil
}
