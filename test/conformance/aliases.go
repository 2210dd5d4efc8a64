// Package conformance keeps the import path at which the suite was first
// released. New code imports pkg/conformance, which documents these names.
package conformance

import "sdn.cozystack.io/address-controller/pkg/conformance"

//revive:disable:exported

type (
	Config   = conformance.Config
	Feature  = conformance.Feature
	Provider = conformance.Provider
	Report   = conformance.Report
	Result   = conformance.Result
	Verdict  = conformance.Verdict
)

const (
	IPv6        = conformance.IPv6
	DualStack   = conformance.DualStack
	Association = conformance.Association
	Conflict    = conformance.Conflict

	Passed     = conformance.Passed
	Failed     = conformance.Failed
	NotChecked = conformance.NotChecked
	Warning    = conformance.Warning

	FurtherDuty = conformance.FurtherDuty
)

var (
	Features = conformance.Features
	Run      = conformance.Run
)
