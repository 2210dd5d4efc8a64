// Package binding holds the rules of docs/contract.md as pure functions, and each names its clause.
// It has no client and reads no clock, and it never changes the objects in facts.
//
// Judge, Wanted, Report, Stamp and Reclaim decide for a claim, NextStep for an address, and
// AutoClaim for a Service. Messages are for people: rules decide by causes and conditions.
package binding
