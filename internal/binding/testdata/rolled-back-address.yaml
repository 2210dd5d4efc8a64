# Written by commit d865d96 after a rollback: no longer refused, and still with the condition.
metadata:
  creationTimestamp: "2030-01-01T11:00:00Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  name: ip-203-0-113-2
spec:
  address: 203.0.113.2
  claimRef:
    name: web
    namespace: tenant
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  conditions:
  - lastTransitionTime: "2030-01-01T11:00:00Z"
    message: Pre-bound to claim tenant/web, which has no class to judge it by yet.
    reason: Pending
    status: "False"
    type: Bound
  - lastTransitionTime: "2030-01-01T11:00:00Z"
    message: 'Refused by claim tenant/web: the claim already holds the IPv4 address
      ip-203-0-113-1.'
    reason: PreBindingRefused
    status: "True"
    type: RefusedByClaim
  phase: Pending
