apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ipaddressclaims.local.sdn.cozystack.io
spec:
  group: local.sdn.cozystack.io
  names:
    categories:
    - ipam
    kind: IPAddressClaim
    listKind: IPAddressClaimList
    plural: ipaddressclaims
    shortNames:
    - ipclaim
    singular: ipaddressclaim
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.addresses[0].address
      name: Address
      type: string
    - jsonPath: .status.addresses[1].address
      name: Second-Address
      type: string
    - jsonPath: .spec.family
      name: Family
      type: string
    - jsonPath: .status.className
      name: Class
      type: string
    - jsonPath: .metadata.ownerReferences[?(@.controller==true)].name
      name: Owner
      type: string
    - jsonPath: .status.conditions[?(@.type=="Bound")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          IPAddressClaim is a tenant's request for an IP, as a PersistentVolumeClaim is
          for a disk. The IP is the tenant's until the claim is deleted.

          A Service in the same namespace uses it through the annotation
          local.sdn.cozystack.io/ip-address-claim. The core sets the annotation
          local.sdn.cozystack.io/provisioner, which tells a driver that the claim is its
          to serve.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: |-
              spec says what is wanted; without it, one IPv4 address of the default
              class. An edit never takes away an address that the claim holds. Written
              by the tenant, or by the core when it creates a claim for a Service.
            properties:
              addressName:
                description: |-
                  addressName asks for one IPAddress by its object name, such as
                  ip-203-0-113-7. It must be Available and of the claim's class and family.
                  The claim waits for it and takes no other of that family. Written by the
                  tenant.
                maxLength: 253
                type: string
              className:
                description: |-
                  className names the IPAddressClass to draw from. Empty means the default
                  class. Written by the tenant.
                maxLength: 253
                type: string
              family:
                default: IPv4
                description: |-
                  family is IPv4 (the default), IPv6, or Dual for one address of each.
                  Written by the tenant.
                enum:
                - IPv4
                - IPv6
                - Dual
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: |-
              status says what the claim holds and what it waits for. Written by the
              core.
            properties:
              addresses:
                description: |-
                  addresses lists what the claim holds: one address a family at most, sorted
                  by name. It mirrors the addresses' spec.claimRef. Written by the core.
                items:
                  description: BoundAddress is one address that a claim holds.
                  properties:
                    address:
                      description: address is the IP in canonical text, ready for
                        DNS. Written by the core.
                      type: string
                    name:
                      description: name is the IPAddress object's name. Written by
                        the core.
                      type: string
                  required:
                  - address
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              className:
                description: |-
                  className is the class that the claim resolved to. It stays when the
                  default class changes. Drivers read the class from here. Written by the
                  core.
                type: string
              conditions:
                description: |-
                  conditions holds ClassResolved and Bound, whose messages say what the
                  claim waits for; Ready, which repeats Bound for tools that wait; and
                  IPLost, which names a vanished IP until the claim is Bound. Written by the
                  core, which keeps other types as they are.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: |-
                  observedGeneration is the generation that this status is about. It is -1
                  until the core has seen the claim. Written by the core.
                format: int64
                type: integer
              phase:
                description: |-
                  phase is Pending until the claim has a usable address of every family that
                  it asks for, then Bound, and Lost whenever that stops being so. Written by
                  the core.
                enum:
                - Pending
                - Bound
                - Lost
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ipaddressclasses.local.sdn.cozystack.io
spec:
  group: local.sdn.cozystack.io
  names:
    categories:
    - ipam
    kind: IPAddressClass
    listKind: IPAddressClassList
    plural: ipaddressclasses
    shortNames:
    - ipclass
    singular: ipaddressclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioner
      name: Provisioner
      type: string
    - jsonPath: .spec.reclaimPolicy
      name: Reclaim
      type: string
    - jsonPath: .spec.releaseDelay
      name: Release-Delay
      type: string
    - jsonPath: .metadata.annotations.ipaddressclass\.local\.sdn\.cozystack\.io/is-default-class
      name: Default
      type: string
    - jsonPath: .metadata.annotations.ipaddressclass\.local\.sdn\.cozystack\.io/is-auto-claim-class
      name: Auto-Claim
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.capacity.ipv4.free
      name: Free-IPv4
      type: string
    - jsonPath: .status.capacity.ipv6.free
      name: Free-IPv6
      type: string
    - jsonPath: .status.capacity.ipv4.total
      name: Total-IPv4
      priority: 1
      type: string
    - jsonPath: .status.capacity.ipv6.total
      name: Total-IPv6
      priority: 1
      type: string
    - jsonPath: .spec.rebindPolicy
      name: Rebind
      priority: 1
      type: string
    - jsonPath: .spec.ownedClaimPolicy
      name: Owned-Claims
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          IPAddressClass is a pool of addresses and the driver behind it, as a
          StorageClass is for volumes. Admins create classes.

          Claims that name no class use the one annotated
          ipaddressclass.local.sdn.cozystack.io/is-default-class: "true". LoadBalancer
          Services that name no claim get one from the class annotated
          ipaddressclass.local.sdn.cozystack.io/is-auto-claim-class: "true". A deleted
          class stays until its last address is gone.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec configures the class. Written by an admin.
            properties:
              allowedNamespaces:
                description: |-
                  allowedNamespaces reserves the class for some namespaces; {} allows none.
                  Without it, all may use the class. A claim of another namespace stays
                  Pending, and keeps any address that it has. Written by an admin.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels allows the namespaces that have all of these labels. Empty, it
                      allows none. Use labels that tenants cannot set. Written by an admin.
                    maxProperties: 32
                    type: object
                  names:
                    description: names are namespaces that are allowed. Written by
                      an admin.
                    items:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be the name of one namespace, such as tenant-a;
                          use matchLabels for a group
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              ownedClaimPolicy:
                description: |-
                  ownedClaimPolicy is for claims with a controller owner, such as
                  auto-claims. With Delete (the default), deleting such a claim deletes its
                  addresses even under the reclaim policy Retain. With Retain, they follow
                  their reclaim policy like any others. Written by an admin.
                enum:
                - Delete
                - Retain
                type: string
              parameters:
                description: |-
                  parameters configures the driver, which defines its shape. It is stored as
                  given and the core never reads it. Written by an admin.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              provisioner:
                description: |-
                  provisioner names the driver that serves claims of this class, such as
                  example.com/static. The core copies it to each claim's annotation
                  local.sdn.cozystack.io/provisioner. A class of hand-made addresses may
                  name a driver that does not exist. Written by an admin; immutable.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - messageExpression: '''is immutable: keep '' + oldSelf + '', and
                    create another class for another driver'''
                  rule: self == oldSelf
              rebindPolicy:
                description: |-
                  rebindPolicy says what a claim gets that is deleted and created again.
                  With Never (the default) it is a new claim like any other. With
                  SameNamespace it takes back its old address while that is Released, unless
                  the namespace was deleted in between. Written by an admin.
                enum:
                - Never
                - SameNamespace
                type: string
              reclaimPolicy:
                default: Retain
                description: |-
                  reclaimPolicy is what the driver copies to each address that it creates:
                  Retain (the default) or Delete. A change does not reach existing
                  addresses, and hand-made addresses do not inherit it. Written by an admin.
                enum:
                - Retain
                - Delete
                type: string
              releaseDelay:
                description: |-
                  releaseDelay is how long an address of this class stays Released before
                  the core makes it Available again, as a Go duration: 30m, 168h, or 0s for
                  at once. Without it, addresses stay Released until an admin acts. A change
                  applies to addresses that are Released already. Written by an admin.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 2562047h in units of h, m
                    or s, such as 30m, or 168h for seven days
                  rule: self.matches('^[+]?(0|([0-9.]+(ns|us|µs|μs|ms|s|m|h))+)$')
                    && duration(self) >= duration('0s')
            required:
            - provisioner
            type: object
          status:
            description: status reports on the class. Written by the driver, never
              by the core.
            properties:
              capacity:
                description: |-
                  capacity says which families the class has, and how many of its IPs are
                  free. It trails the addresses by a few seconds. Written by the driver, if it
                  can tell.
                properties:
                  ipv4:
                    description: ipv4 is set if the class has IPv4 addresses. Written
                      by the driver.
                    properties:
                      free:
                        description: free is how many of them a new claim could get.
                          Written by the driver.
                        maxLength: 39
                        pattern: ^(0|[1-9][0-9]*)$
                        type: string
                      total:
                        description: total is how many IPs the class has, in use or
                          not. Written by the driver.
                        maxLength: 39
                        pattern: ^(0|[1-9][0-9]*)$
                        type: string
                    type: object
                  ipv6:
                    description: ipv6 is set if the class has IPv6 addresses. Written
                      by the driver.
                    properties:
                      free:
                        description: free is how many of them a new claim could get.
                          Written by the driver.
                        maxLength: 39
                        pattern: ^(0|[1-9][0-9]*)$
                        type: string
                      total:
                        description: total is how many IPs the class has, in use or
                          not. Written by the driver.
                        maxLength: 39
                        pattern: ^(0|[1-9][0-9]*)$
                        type: string
                    type: object
                type: object
              conditions:
                description: |-
                  conditions holds Accepted, which says whether the driver can work with the
                  parameters, and Ready, which repeats that for tools that wait. Written by
                  the driver.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              loadBalancerClass:
                description: |-
                  loadBalancerClass is the spec.loadBalancerClass that a Service needs in
                  order to use addresses of this class, if any. Written by the driver.
                type: string
              observedGeneration:
                description: |-
                  observedGeneration is the generation that the conditions are about, if the
                  driver reports it. Written by the driver.
                format: int64
                type: integer
              ranges:
                description: |-
                  ranges are the IPs that the class has taken for itself, each as FIRST-LAST.
                  They stay its own while an edit of the class is refused. Written by the
                  driver, if it hands out IPs from ranges.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ipaddresses.local.sdn.cozystack.io
spec:
  group: local.sdn.cozystack.io
  names:
    categories:
    - ipam
    kind: IPAddress
    listKind: IPAddressList
    plural: ipaddresses
    shortNames:
    - ipaddr
    singular: ipaddress
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.className
      name: Class
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.claimRef.namespace
      name: Claim-Namespace
      type: string
    - jsonPath: .spec.claimRef.name
      name: Claim
      type: string
    - jsonPath: .status.associatedTo.name
      name: Attached-To
      type: string
    - jsonPath: .spec.reclaimPolicy
      name: Reclaim
      type: string
    - jsonPath: .status.conditions[?(@.type=="Bound")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          IPAddress is one reserved IP, as a PersistentVolume is one disk. A driver or
          an admin creates it once the IP is allocated; the core never does.

          Name it after its IP, as in ip-203-0-113-7 or ip-2001-db8--7, so that the API
          server refuses a second record of that IP. The annotation
          ipaddress.local.sdn.cozystack.io/held: "true" exempts it from the class's
          release delay.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: |-
              spec records the IP and who holds it. Written by the address's creator, a
              driver or an admin; the core writes only claimRef.
            properties:
              address:
                description: |-
                  address is one IP, such as 203.0.113.7 or 2001:db8::7, with no prefix
                  length and no zone, and not IPv4-mapped. Other text is stored, and keeps
                  the object Pending. Written by the address's creator; immutable.
                maxLength: 1024
                type: string
                x-kubernetes-validations:
                - messageExpression: '''is immutable: keep '' + oldSelf + '', and
                    create another IPAddress for another IP'''
                  rule: self == oldSelf
              claimRef:
                description: |-
                  claimRef is the only record of who holds the address, and outlives the
                  claim under Retain. Written by the core when it binds; by a driver at
                  creation and never afterwards; or by an admin, who sets it to pre-bind the
                  address, or clears it to put a Released address back in the pool.
                properties:
                  name:
                    description: name is the claim's name. Written by whoever sets
                      claimRef.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: must be the name of a claim without its namespace,
                        such as web
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  namespace:
                    description: namespace is the claim's namespace. Written by whoever
                      sets claimRef.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be the name of a namespace, such as tenant-a
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                  uid:
                    description: |-
                      uid tells the claim from earlier and later ones of the same name. Written
                      by the driver at creation, which is best, or else by the core when it
                      accepts the binding.
                    type: string
                required:
                - name
                - namespace
                type: object
                x-kubernetes-map-type: granular
              className:
                description: |-
                  className names the IPAddressClass that the address belongs to. Written by
                  the address's creator.
                maxLength: 253
                minLength: 1
                type: string
              reclaimPolicy:
                default: Retain
                description: |-
                  reclaimPolicy says what happens when the claim is deleted: Retain (the
                  default) keeps this object as Released, and Delete deletes it. A claim
                  with a controller owner has its addresses deleted under either policy,
                  unless the class's ownedClaimPolicy is Retain. Written by the address's
                  creator; a driver copies it from the class. An admin may change it.
                enum:
                - Retain
                - Delete
                type: string
              source:
                description: |-
                  source says who keeps the reservation. Set exactly one member. Written by
                  the address's creator.
                properties:
                  fromClass:
                    description: |-
                      fromClass, set to {}, means that the IP is from the class's own range and
                      this object is its only record. Written by the address's creator.
                    type: object
                  providerRef:
                    description: |-
                      providerRef means that an external provider keeps the reservation, whether
                      the driver made it or adopted it. Written by the address's creator.
                    properties:
                      id:
                        description: |-
                          id is the provider's stable handle for the reservation, such as
                          eipalloc-0a1b2c3d. Written by the address's creator.
                        minLength: 1
                        type: string
                    required:
                    - id
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'set exactly one of ''fromClass: {}'' and ''providerRef:
                    {id: HANDLE}'''
                  rule: has(self.fromClass) != has(self.providerRef)
            required:
            - address
            - className
            - source
            type: object
          status:
            description: |-
              status reports on the address. Written by the core and the driver, each to
              its own fields.
            properties:
              associatedTo:
                description: |-
                  associatedTo is the workload that the IP is announced for. Unset, the IP
                  is reserved and attached to nothing. While set, no claim of another
                  namespace can get the address. Written by the driver.
                properties:
                  kind:
                    description: kind is the workload's kind, such as Service. Written
                      by the driver.
                    type: string
                  name:
                    description: name is the workload's name. Written by the driver.
                    type: string
                  namespace:
                    description: namespace is the workload's namespace. Written by
                      the driver.
                    type: string
                type: object
              conditions:
                description: |-
                  conditions holds Bound, whose reason is the core's last phase and whose
                  lastTransitionTime starts the release delay, and RefusedByClaim while the
                  claim refuses the address. These are written by the core; drivers may add
                  other types.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              phase:
                description: |-
                  phase is Pending (not usable; the Bound condition says why), Available
                  (free to be claimed), Bound (held by a claim) or Released (its claim is
                  gone). These are written by the core. Conflict (something else uses the
                  IP) and Lost (the reservation is gone) are written by the driver, and the
                  core leaves them until the driver sets one of the other four.
                enum:
                - Pending
                - Available
                - Bound
                - Released
                - Conflict
                - Lost
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.className
    - jsonPath: .spec.claimRef.namespace
    - jsonPath: .spec.claimRef.name
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
