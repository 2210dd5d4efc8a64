# Written by commit d865d96: a claim whose address has vanished.
metadata:
  name: web
  namespace: tenant
  uid: current
spec:
  className: public
  family: IPv4
status:
  className: public
  conditions:
  - lastTransitionTime: "2030-01-01T11:00:00Z"
    message: Class public is served by driver "example.com/public".
    reason: Resolved
    status: "True"
    type: ClassResolved
  - lastTransitionTime: "2030-01-01T11:00:00Z"
    message: 'Lost IP 203.0.113.1: remove it from DNS and allowlists. Waiting for
      an IPv4 address: class public has none available, and driver "example.com/public"
      has not provided one.'
    reason: AddressLost
    status: "False"
    type: Bound
  phase: Lost
