package ranges

import (
	"context"
	"errors"

	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// ValidateClass checks the parameters, and that no other class has the same IPs. The library
// validates one class at a time, so two never take one range at once.
func (p *provisioner) ValidateClass(ctx context.Context, class *v1alpha1.IPAddressClass) error {
	parameters, err := ParseParameters(class, p.balancer)
	if err != nil {
		return driver.Problemf(driver.ReasonInvalidParameters, "spec.parameters: %v.", err)
	}
	// Live, since the cache may lack the verdict on the last class.
	var classes v1alpha1.IPAddressClassList
	if err := p.handle.Manager.GetAPIReader().List(ctx, &classes); err != nil {
		return err
	}
	for i := range classes.Items {
		rival := &classes.Items[i]
		if rival.Spec.Provisioner != Name || rival.Name == class.Name || !outranks(rival, class) {
			continue
		}
		theirs, err := ParseParameters(rival, p.balancer)
		if err == nil && theirs.Span.Overlaps(parameters.Span) {
			return driver.Problemf(ReasonOverlap, "Class %s has %s too: change or exclude that.", rival.Name, FirstOverlap(theirs.Span, parameters.Span))
		}
	}
	return nil
}

// outranks says which of two overlapping classes keeps the range: the one that has it, else the older.
func outranks(rival, class *v1alpha1.IPAddressClass) bool {
	theirs, ours := driver.Accepted(rival), driver.Accepted(class)
	switch {
	case theirs == metav1.ConditionFalse:
		return false
	case (theirs == metav1.ConditionTrue) != (ours == metav1.ConditionTrue):
		return theirs == metav1.ConditionTrue
	}
	return driver.IsOlder(rival, class)
}

// ConfigureClass has the load balancer follow the class, and then opens it for allocation.
func (p *provisioner) ConfigureClass(ctx context.Context, class *v1alpha1.IPAddressClass, valid bool) (driver.ClassStatus, error) {
	if !valid || !p.allocator.isOpen(class) {
		p.allocator.close(class.Name)
	}
	if !valid {
		return p.balancer.ConfigureClass(ctx, class.Name, nil)
	}
	parameters, err := ParseParameters(class, p.balancer)
	if err != nil {
		return driver.ClassStatus{}, err
	}
	status, err := p.balancer.ConfigureClass(ctx, class.Name, &parameters)
	switch {
	case isProblem(err) || class.DeletionTimestamp != nil:
		p.allocator.close(class.Name)
	case err == nil:
		p.allocator.open(class, parameters.hosts)
	}
	return status, err
}

// RemoveClass implements driver.ClassConfigurer.
func (p *provisioner) RemoveClass(ctx context.Context, name string) error {
	p.allocator.close(name)
	_, err := p.balancer.ConfigureClass(ctx, name, &Parameters{Span: &netipx.IPSet{}})
	if isProblem(err) {
		return nil // There is no class to report it on. A change to its addresses brings it back here.
	}
	return err
}

func isProblem(err error) bool { return errors.As(err, new(*driver.Problem)) }
