# The gate label is what lets a Service into a class's pool.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: address-controller-range-gate
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [services, services/status]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: ours
    expression: >-
      object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].hasValue() ||
      object.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/pinned'].hasValue()
  variables:
  - name: exempt
    expression: authorizer.group('local.sdn.cozystack.io').resource('policies').name('range-services').check('bypass').allowed()
  - name: gate
    expression: object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
  # The values that this write sets anew. Dropping one is always allowed, as a replace from the tenant's YAML does.
  - name: written
    expression: >-
      ['range.drivers.local.sdn.cozystack.io/pinned',
      'metallb.io/loadBalancerIPs', 'metallb.universe.tf/loadBalancerIPs'].filter(key,
      object.metadata.?annotations[?key].orValue('') != '' &&
      (oldObject == null || oldObject.metadata.?annotations[?key].orValue('') != object.metadata.annotations[key]))
  validations:
  - expression: >-
      (variables.gate == '' ||
      oldObject != null && variables.gate == oldObject.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')) &&
      !('range.drivers.local.sdn.cozystack.io/pinned' in variables.written) || variables.exempt
    reason: Forbidden
    message: >-
      labels and annotations under range.drivers.local.sdn.cozystack.io are set by the driver:
      leave them out, and name a claim in the annotation local.sdn.cozystack.io/ip-address-claim
  # MetalLB reads spellings, such as ::ffff:192.0.2.1, that the other policy cannot.
  - expression: >-
      variables.written.all(key, !key.endsWith('/loadBalancerIPs') ||
      size(object.metadata.annotations[key]) < 100 && object.metadata.annotations[key].split(',').all(text, isIP(text.trim()))) &&
      (object.spec.?loadBalancerIP.orValue('') == '' || isIP(object.spec.loadBalancerIP) ||
      oldObject != null && object.spec.loadBalancerIP == oldObject.spec.?loadBalancerIP.orValue('')) || variables.exempt
    reason: Forbidden
    message: >-
      this Service has a claim's IP, and the new pin is not one or two plain IPs:
      leave it out, or write it as 192.0.2.1 or 192.0.2.1,2001:db8::1
  # MetalLB may have the second IP in mind for another Service that is getting its own. It would then take the first off too.
  # After this refusal it tries again. The driver detaches by removing the gate label, which ends the rule.
  - expression: >-
      oldObject == null || variables.gate == '' || object.?status.?loadBalancer.?ingress.hasValue() ||
      object.spec.type != 'LoadBalancer' || object.spec.?ipFamilyPolicy.orValue('') != 'PreferDualStack' ||
      size(oldObject.?status.?loadBalancer.?ingress.orValue([])) != 1 ||
      !string(object.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/pinned'].orValue('')).contains(',') ||
      !(oldObject.status.loadBalancer.ingress[0].?ip.orValue('') in
      object.metadata.annotations['range.drivers.local.sdn.cozystack.io/pinned'].split(',')) || variables.exempt
    reason: Forbidden
    message: this Service keeps its first IP until it can have its second too
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: address-controller-range-gate
spec:
  policyName: address-controller-range-gate
  validationActions: [Deny]
---
# This policy keeps the classes' IPs from Services that no claim gives them to. The driver lists those IPs in annotations
# on the policy's own binding, which is its only parameter. Other kinds would not do:
# - With one parameter for each pool, the policy would run once for each pool on every write.
# - While the CRD of a parameter is missing or new, a policy that fails closed refuses every Service.
# - The API server stops watching ConfigMaps for good when the last policy that reads them is deleted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  # Under a binding whose paramRef is for another kind, a policy refuses every Service. So a new paramKind takes a new
  # name here, while the binding keeps its own: one write then changes both its policyName and its paramRef.
  name: address-controller-range-ips
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [services, services/status]
      operations: [CREATE, UPDATE]
  # Any other write ends here.
  matchConditions:
  - name: asks-for-an-ip
    expression: >-
      has(object.spec.externalIPs) && (oldObject == null || object.spec.externalIPs != oldObject.spec.?externalIPs.orValue([])) ||
      has(object.spec.loadBalancerIP) && (oldObject == null || object.spec.loadBalancerIP != oldObject.spec.?loadBalancerIP.orValue('')) ||
      object.?status.?loadBalancer.?ingress.hasValue() &&
      (oldObject == null || object.status.loadBalancer.ingress != oldObject.?status.?loadBalancer.?ingress.orValue([])) ||
      has(object.metadata.annotations) && ['metallb.io/loadBalancerIPs', 'metallb.universe.tf/loadBalancerIPs',
      'metallb.io/address-pool', 'metallb.universe.tf/address-pool'].exists(key, key in object.metadata.annotations &&
      (oldObject == null || object.metadata.annotations[key] != oldObject.metadata.?annotations[?key].orValue('')))
  variables:
  - name: exempt
    expression: authorizer.group('local.sdn.cozystack.io').resource('policies').name('range-services').check('bypass').allowed()
  - name: published
    expression: params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/guarded-cidrs'].hasValue()
  # Both are lists of groups. A group has a prefix length, and then all CIDRs of that length.
  - name: guarded
    expression: >-
      string(params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/guarded-cidrs'].orValue(''))
      .split(' ').map(group, group != '', group.split(','))
  - name: spare
    expression: >-
      string(params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/spare-cidrs'].orValue(''))
      .split(' ').map(group, group != '', group.split(','))
  - name: gated
    expression: object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('') != ''
  - name: namesClaim
    expression: object.metadata.?annotations[?'local.sdn.cozystack.io/ip-address-claim'].orValue('') != ''
  # The IPs that the Service asks for, after and before this write.
  - name: pinned
    expression: >-
      [string(object.metadata.?annotations[?'metallb.io/loadBalancerIPs'].orValue('')),
      string(object.metadata.?annotations[?'metallb.universe.tf/loadBalancerIPs'].orValue('')),
      string(object.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/pinned'].orValue('')),
      string(object.spec.?loadBalancerIP.orValue(''))].filter(pin, size(pin) < 100)
      .join(',').split(',').map(text, isIP(text.trim()), ip(text.trim()))
  - name: pinnedBefore
    expression: >-
      (oldObject == null ? [''] : [string(oldObject.metadata.?annotations[?'metallb.io/loadBalancerIPs'].orValue('')),
      string(oldObject.metadata.?annotations[?'metallb.universe.tf/loadBalancerIPs'].orValue('')),
      string(oldObject.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/pinned'].orValue('')),
      string(oldObject.spec.?loadBalancerIP.orValue(''))]).filter(pin, size(pin) < 100)
      .join(',').split(',').map(text, isIP(text.trim()), ip(text.trim()))
  - name: newPins
    expression: variables.pinned.filter(address, !(address in variables.pinnedBefore))
  - name: newExternalIPs
    expression: >-
      object.spec.?externalIPs.orValue([]).filter(text, oldObject == null || !(text in oldObject.spec.?externalIPs.orValue([])))
  - name: shownBefore
    expression: "oldObject == null ? [] : oldObject.?status.?loadBalancer.?ingress.orValue([]).map(entry, entry.?ip.orValue(''))"
  # MetalLB needs no exemption: it shows the pinned IP on a Service that has the gate label.
  - name: newlyShown
    expression: >-
      object.?status.?loadBalancer.?ingress.orValue([]).map(entry, entry.?ip.orValue('')).filter(text,
      text != '' && !(text in variables.shownBefore) && !(variables.gated && isIP(text) && ip(text) in variables.pinned))
  # Those of all these that a class's pool has. Looking up an IP's own CIDR of each length spares a loop over all CIDRs.
  - name: inAPool
    expression: >-
      (variables.newPins.map(address, string(address)) + variables.newExternalIPs + variables.newlyShown).filter(text, isIP(text) &&
      variables.guarded.exists(group, int(group[0]) <= (ip(text).family() == 4 ? 32 : 128) &&
      string(cidr(text + '/' + group[0]).masked()) in group))
  # A pool also has the IPs that its class excludes. Those are for others to use.
  - name: ofAClass
    expression: >-
      variables.inAPool.filter(text, !variables.spare.exists(group, int(group[0]) <= (ip(text).family() == 4 ? 32 : 128) &&
      string(cidr(text + '/' + group[0]).masked()) in group))
  validations:
  - expression: >-
      variables.published || size(variables.newExternalIPs) == 0 && size(variables.newlyShown) == 0 &&
      !(variables.gated && size(variables.newPins) > 0) || variables.exempt
    reason: Forbidden
    message: >-
      the range driver has not said yet which IPs belong to an IPAddressClass:
      try again, and if this lasts, ask an admin to check that the driver runs
  # Without the gate label a pin gets nothing, and the driver adds that label only if the pin is for the claim's own IPs.
  - expression: >-
      size(variables.newPins) == 0 || variables.namesClaim || variables.gated || variables.exempt ||
      variables.newPins.all(address, !(string(address) in variables.ofAClass))
    reason: Forbidden
    message: >-
      that IP belongs to an IPAddressClass and cannot be pinned: leave the pin out, create an IPAddressClaim,
      and name it in the annotation local.sdn.cozystack.io/ip-address-claim
  # With the label, MetalLB would give it any IP of the pool, even an excluded one.
  - expression: >-
      size(variables.newPins) == 0 || !variables.gated || variables.exempt ||
      !variables.namesClaim && variables.newPins.all(address, !(string(address) in variables.inAPool))
    reason: Forbidden
    message: >-
      this Service has a claim's IP, and another cannot be pinned: leave the pin out,
      or first detach the Service by removing the annotation local.sdn.cozystack.io/ip-address-claim
  - expression: >-
      variables.namesClaim || ['metallb.io/address-pool', 'metallb.universe.tf/address-pool'].all(key,
      object.metadata.?annotations[?key].orValue('') == '' ||
      oldObject != null && oldObject.metadata.?annotations[?key].orValue('') == object.metadata.annotations[key] ||
      !(object.metadata.annotations[key] in
      string(params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/guarded-pools'].orValue('')).split(' '))) ||
      variables.exempt
    reason: Forbidden
    message: >-
      that pool belongs to an IPAddressClass and cannot be asked for:
      create an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim
  # kube-proxy would send the IP's traffic to this Service. The limit of 32 keeps the check inside CEL's cost limit.
  - expression: >-
      size(variables.newExternalIPs) == 0 || variables.exempt ||
      size(variables.newExternalIPs) <= 32 && variables.newExternalIPs.all(text, isIP(text) && !(text in variables.ofAClass))
    reason: Forbidden
    message: >-
      spec.externalIPs has over 32 new entries, or one that is not in plain form or belongs to an IPAddressClass:
      create an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim
  # A Service with the gate label gets no IP but its own, even from a pool that has grown just now.
  - expression: >-
      size(variables.newlyShown) == 0 || variables.exempt ||
      !variables.gated && variables.newlyShown.all(text, isIP(text) && !(text in variables.ofAClass))
    reason: Forbidden
    message: >-
      that IP is not in plain form, or belongs to an IPAddressClass and no claim gives it to this Service:
      leave the status to the load balancer, and name a claim in the annotation local.sdn.cozystack.io/ip-address-claim
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: address-controller-range-pins
spec:
  policyName: address-controller-range-ips
  validationActions: [Deny]
  paramRef:
    name: address-controller-range-pins
    # The binding is missing only in the moment after its own deletion.
    parameterNotFoundAction: Allow
