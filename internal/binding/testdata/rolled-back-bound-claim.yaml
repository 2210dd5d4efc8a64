# Written by commit d865d96 after a rollback: Bound again, and still with the condition.
metadata:
  name: web
  namespace: tenant
  uid: current
spec:
  className: public
  family: IPv4
status:
  addresses:
  - address: 203.0.113.2
    name: ip-203-0-113-2
  className: public
  conditions:
  - lastTransitionTime: "2030-01-01T11:00:00Z"
    message: Class public is served by driver "example.com/public".
    reason: Resolved
    status: "True"
    type: ClassResolved
  - lastTransitionTime: "2030-01-01T11:00:00Z"
    message: Holds 203.0.113.2.
    reason: Bound
    status: "True"
    type: Bound
  - lastTransitionTime: "2030-01-01T11:00:00Z"
    message: 'Lost IP 203.0.113.1: remove it from DNS and allowlists.'
    reason: AddressLost
    status: "True"
    type: IPLost
  phase: Bound
