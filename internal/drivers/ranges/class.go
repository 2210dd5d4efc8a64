package ranges

import (
	"context"
	"errors"

	"go4.org/netipx"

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
	if parameters.namesPool {
		if err := p.takeRangesOfPool(ctx, class, &parameters); err != nil {
			return err
		}
	}
	// Live, since the cache may lack the verdict on the last class.
	var classes v1alpha1.IPAddressClassList
	if err := p.handle.Manager.GetAPIReader().List(ctx, &classes); err != nil {
		return err
	}
	if err := checkRivals(class, parameters.Span, classes.Items, p.balancer); err != nil {
		return err
	}
	p.validated = parameters
	return nil
}

func (p *provisioner) takeRangesOfPool(ctx context.Context, class *v1alpha1.IPAddressClass, parameters *Parameters) error {
	pool, err := p.balancer.ReadPool(ctx, class.Name, parameters.Settings)
	if err != nil {
		return err
	}
	for _, run := range pool.Ranges {
		if err := checkUnicast(run); err != nil {
			return driver.Problemf(driver.ReasonInvalidParameters, "The pool's range from %s cannot be used: %v.", run.First, err)
		}
	}
	parameters.setRanges(pool.Ranges, pool.Unusable)
	return nil
}

// ConfigureClass has the load balancer follow the class, and then opens it for allocation.
func (p *provisioner) ConfigureClass(ctx context.Context, class *v1alpha1.IPAddressClass, valid bool) (driver.ClassStatus, error) {
	if !valid || !p.allocator.isOpen(class) {
		p.allocator.close(class.Name)
	}
	if !valid {
		return p.balancer.ConfigureClass(ctx, class.Name, nil)
	}
	parameters := p.validated
	parameters.Taken = p.allocator.taken
	status, err := p.balancer.ConfigureClass(ctx, class.Name, &parameters)
	problem, _ := errors.AsType[*driver.Problem](err)
	if err == nil || problem != nil && problem.Reason == ReasonPoolNotClosed {
		status.Ranges = recordOf(parameters.Span)
	}
	status.Note = parameters.describeSubnetEnds(v1alpha1.FamilyDual)
	if key := p.balancer.SettingsKey(); parameters.blankSettings {
		status.Warning = driver.Problemf(ReasonOnlyAllocates,
			"%[1]s has no value, so the class only allocates, and puts no IP on a Service: write %[1]s: {} to have it do that, or remove the key.", key)
	}

	switch {
	case problem != nil || class.DeletionTimestamp != nil:
		p.allocator.close(class.Name)
	case err == nil && p.allocator.open(class, parameters):
		return status, p.wakeCarvedAddresses(ctx, class.Name)
	}
	return status, err
}

// RemoveClass implements driver.ClassConfigurer.
func (p *provisioner) RemoveClass(ctx context.Context, name string) error {
	p.allocator.close(name)
	status, err := p.balancer.ConfigureClass(ctx, name, &Parameters{Outline: &netipx.IPSet{}, Span: &netipx.IPSet{}})
	// There is no class to report a Problem on. One that asks for no recheck ends with a change to the addresses, which comes back here.
	if errors.As(err, new(*driver.Problem)) && status.RecheckAfter == 0 {
		return nil
	}
	return err
}
