apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClaim
metadata:
  annotations:
    local.sdn.cozystack.io/provisioner: example.com/cloud
  creationTimestamp: "2026-12-25T14:30:47Z"
  finalizers:
  - local.sdn.cozystack.io/claim-protection
  generation: 1
  name: auto
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Service
    name: auto
    uid: ae690138-037f-41d7-a40d-3c1af0826edd
  uid: fed4d975-94fe-4d4e-98b7-ba485b447132
spec:
  className: public
  family: IPv4
status:
  addresses:
  - address: 203.0.113.2
    name: ip-203-0-113-2
  className: public
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:47Z"
    message: Class public is served by driver "example.com/cloud".
    observedGeneration: 1
    reason: Resolved
    status: "True"
    type: ClassResolved
  - lastTransitionTime: "2026-12-25T14:30:47Z"
    message: Holds 203.0.113.2.
    observedGeneration: 1
    reason: Bound
    status: "True"
    type: Bound
  phase: Bound
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClaim
metadata:
  annotations:
    local.sdn.cozystack.io/provisioner: example.com/cloud
  creationTimestamp: "2026-12-25T14:30:48Z"
  finalizers:
  - local.sdn.cozystack.io/claim-protection
  generation: 1
  name: conflict
  namespace: shop
  uid: 0d859975-e854-4fc5-8fbf-024241495f52
spec:
  className: public
  family: IPv4
status:
  addresses:
  - address: 203.0.113.3
    name: ip-203-0-113-3
  className: public
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:48Z"
    message: Class public is served by driver "example.com/cloud".
    observedGeneration: 1
    reason: Resolved
    status: "True"
    type: ClassResolved
  - lastTransitionTime: "2026-12-25T14:30:48Z"
    message: Holds 203.0.113.3, but the driver reports that something else uses it.
    observedGeneration: 1
    reason: Bound
    status: "True"
    type: Bound
  phase: Bound
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClaim
metadata:
  annotations:
    local.sdn.cozystack.io/provisioner: example.com/cloud
  creationTimestamp: "2026-12-25T14:30:46Z"
  finalizers:
  - local.sdn.cozystack.io/claim-protection
  generation: 1
  name: dual
  namespace: shop
  uid: d0a2559c-14ab-4c1f-b170-fdea8665f20b
spec:
  addressName: ip-203-0-113-1
  family: Dual
status:
  addresses:
  - address: 2001:db8::1
    name: ip-2001-db8--1
  - address: 203.0.113.1
    name: ip-203-0-113-1
  className: public
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:46Z"
    message: Class public is served by driver "example.com/cloud".
    observedGeneration: 1
    reason: Resolved
    status: "True"
    type: ClassResolved
  - lastTransitionTime: "2026-12-25T14:30:46Z"
    message: Holds 2001:db8::1. Holds 203.0.113.1.
    observedGeneration: 1
    reason: Bound
    status: "True"
    type: Bound
  phase: Bound
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClaim
metadata:
  annotations:
    local.sdn.cozystack.io/provisioner: example.com/cloud
  creationTimestamp: "2026-12-25T14:30:50Z"
  finalizers:
  - local.sdn.cozystack.io/claim-protection
  generation: 1
  name: lost
  namespace: shop
  uid: 2e3c91f3-419e-4a7f-983f-a011aa024725
spec:
  family: IPv4
status:
  addresses:
  - address: 203.0.113.4
    name: ip-203-0-113-4
  className: public
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:50Z"
    message: Class public is served by driver "example.com/cloud".
    observedGeneration: 1
    reason: Resolved
    status: "True"
    type: ClassResolved
  - lastTransitionTime: "2026-12-25T14:30:50Z"
    message: 'The driver reports 203.0.113.4 as Lost: waiting for it to come back,
      or for an admin to delete ip-203-0-113-4.'
    observedGeneration: 1
    reason: AddressLost
    status: "False"
    type: Bound
  phase: Lost
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClaim
metadata:
  annotations:
    local.sdn.cozystack.io/provisioner: example.com/cloud
  creationTimestamp: "2026-12-25T14:30:52Z"
  finalizers:
  - local.sdn.cozystack.io/claim-protection
  generation: 1
  name: pending
  namespace: shop
  uid: b1153532-0261-4eed-8886-3e9befb47120
spec:
  family: IPv6
status:
  className: public
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:52Z"
    message: Class public is served by driver "example.com/cloud".
    observedGeneration: 1
    reason: Resolved
    status: "True"
    type: ClassResolved
  - lastTransitionTime: "2026-12-25T14:30:52Z"
    message: 'Waiting for an IPv6 address: class public has none available, and driver
      "example.com/cloud" has not provided one.'
    observedGeneration: 1
    reason: WaitingForProvisioning
    status: "False"
    type: Bound
  phase: Pending
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClass
metadata:
  annotations:
    ipaddressclass.local.sdn.cozystack.io/is-auto-claim-class: "true"
    ipaddressclass.local.sdn.cozystack.io/is-default-class: "true"
  creationTimestamp: "2026-12-25T14:30:46Z"
  finalizers:
  - local.sdn.cozystack.io/class-protection
  generation: 1
  name: public
  uid: 098648c0-b26c-42c1-87e3-a987b24bf70b
spec:
  allowedNamespaces:
    matchLabels:
      plan: gold
    names:
    - shop
  parameters:
    region: north
    sizes:
    - 1
    - 2
  provisioner: example.com/cloud
  reclaimPolicy: Delete
  releaseDelay: 168h
status:
  conditions:
  - lastTransitionTime: "2026-12-25T12:00:00Z"
    message: ""
    reason: Accepted
    status: "True"
    type: Accepted
  loadBalancerClass: example.com/lb
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-25T14:30:52Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 1
  name: invalid
  uid: a7473062-c342-49d8-9773-673b7dc70404
spec:
  address: 203.0.113.0/24
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:52Z"
    message: spec.address "203.0.113.0/24" has a prefix length. Delete this object,
      and create one with a single IP such as 203.0.113.7 or 2001:db8::7.
    observedGeneration: 1
    reason: Pending
    status: "False"
    type: Bound
  phase: Pending
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-25T14:30:46Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 2
  name: ip-2001-db8--1
  uid: 5bf88c99-64b1-42e5-b149-888f0aa73c5e
spec:
  address: 2001:DB8::1
  claimRef:
    name: dual
    namespace: shop
    uid: d0a2559c-14ab-4c1f-b170-fdea8665f20b
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:46Z"
    message: Held by claim shop/dual.
    observedGeneration: 2
    reason: Bound
    status: "True"
    type: Bound
  phase: Bound
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-25T14:30:46Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 2
  name: ip-203-0-113-1
  uid: 3500d0fd-92ed-4373-990a-a80b170d1f7f
spec:
  address: 203.0.113.1
  claimRef:
    name: dual
    namespace: shop
    uid: d0a2559c-14ab-4c1f-b170-fdea8665f20b
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:46Z"
    message: Held by claim shop/dual.
    observedGeneration: 2
    reason: Bound
    status: "True"
    type: Bound
  phase: Bound
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-25T14:30:47Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 2
  name: ip-203-0-113-2
  uid: 4370d5af-0216-4884-b4be-aae0322bf9da
spec:
  address: 203.0.113.2
  claimRef:
    name: auto
    namespace: shop
    uid: fed4d975-94fe-4d4e-98b7-ba485b447132
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  associatedTo:
    kind: Service
    name: auto
    namespace: shop
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:47Z"
    message: Held by claim shop/auto.
    observedGeneration: 2
    reason: Bound
    status: "True"
    type: Bound
  phase: Bound
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-25T14:30:48Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 2
  name: ip-203-0-113-3
  uid: aa5811b5-2d55-4f93-9fef-8340fd5cfce4
spec:
  address: 203.0.113.3
  claimRef:
    name: conflict
    namespace: shop
    uid: 0d859975-e854-4fc5-8fbf-024241495f52
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:48Z"
    message: Held by claim shop/conflict.
    observedGeneration: 2
    reason: Bound
    status: "True"
    type: Bound
  phase: Conflict
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-25T14:30:49Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 2
  name: ip-203-0-113-4
  uid: 78f54e70-4bca-4038-8470-123f6ee89425
spec:
  address: 203.0.113.4
  claimRef:
    name: lost
    namespace: shop
    uid: 2e3c91f3-419e-4a7f-983f-a011aa024725
  className: public
  reclaimPolicy: Retain
  source:
    providerRef:
      id: reservation-4
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:50Z"
    message: Held by claim shop/lost.
    observedGeneration: 2
    reason: Bound
    status: "True"
    type: Bound
  phase: Lost
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  annotations:
    ipaddress.local.sdn.cozystack.io/held: "true"
  creationTimestamp: "2026-12-25T14:30:51Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 2
  name: ip-203-0-113-5
  uid: c05b73a6-bac4-4f77-b4bd-9202876cf8c4
spec:
  address: 203.0.113.5
  claimRef:
    name: former
    namespace: shop
    uid: f84e8751-22de-49e7-9dfe-32ce94aeacc4
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:52Z"
    message: Claim shop/former was deleted. The IP stays reserved until spec.claimRef
      is cleared.
    observedGeneration: 2
    reason: Released
    status: "False"
    type: Bound
  phase: Released
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-25T14:30:52Z"
  finalizers:
  - local.sdn.cozystack.io/address-protection
  generation: 1
  name: ip-203-0-113-6
  uid: 34f32071-8729-41b8-9135-4339ecd0525a
spec:
  address: 203.0.113.6
  className: public
  reclaimPolicy: Retain
  source:
    fromClass: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:30:52Z"
    message: Free to be claimed.
    observedGeneration: 1
    reason: Available
    status: "False"
    type: Bound
  phase: Available
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    local.sdn.cozystack.io/ip-address-claim: auto
  creationTimestamp: "2026-12-25T14:30:47Z"
  labels:
    app: auto
  name: auto
  namespace: shop
  uid: ae690138-037f-41d7-a40d-3c1af0826edd
spec:
  allocateLoadBalancerNodePorts: true
  clusterIP: 198.18.215.71
  clusterIPs:
  - 198.18.215.71
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: "443"
    nodePort: 31082
    port: 443
    protocol: TCP
    targetPort: 443
  selector:
    app: auto
  sessionAffinity: None
  type: LoadBalancer
status:
  loadBalancer: {}
