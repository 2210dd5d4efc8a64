package diagnosis

import (
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
)

// Audit returns what needs an admin. It asks inScope about "" for an object that belongs to no namespace.
func Audit(s *snapshot.Snapshot, inScope func(namespace string) bool) Findings {
	found := Findings{}
	for i := range s.AllClasses {
		if inScope("") {
			found.checkClass(s, &s.AllClasses[i])
		}
	}
	for i := range s.AllAddresses {
		if key, _ := binding.ClaimKey(&s.AllAddresses[i]); inScope(key.Namespace) {
			found.checkAddress(s, &s.AllAddresses[i])
		}
	}
	for i := range s.AllClaims {
		if inScope(s.AllClaims[i].Namespace) {
			found.checkSlowDeletion(&s.AllClaims[i])
		}
	}
	for i := range s.AllServices {
		if inScope(s.AllServices[i].Namespace) {
			found.checkService(s, &s.AllServices[i])
		}
	}
	return found
}
