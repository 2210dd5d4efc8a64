# The gate label is what lets a Service into a class's pool, so this policy fails closed.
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
      ['range.drivers.local.sdn.cozystack.io/pinned', 'metallb.io/allow-shared-ip', 'metallb.universe.tf/allow-shared-ip',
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
  - expression: "!variables.written.exists(key, key.endsWith('/allow-shared-ip')) || variables.exempt"
    reason: Forbidden
    message: >-
      a claim's IP serves one Service and cannot be shared:
      leave allow-shared-ip out, and put all the ports on one Service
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: address-controller-range-gate
spec:
  policyName: address-controller-range-gate
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: address-controller-range-pins
spec:
  # With Fail, a cluster without MetalLB's CRDs could have no Service at all.
  failurePolicy: Ignore
  paramKind:
    apiVersion: metallb.io/v1beta1
    kind: IPAddressPool
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [services, services/status]
      operations: [CREATE, UPDATE]
  variables:
  - name: exempt
    expression: authorizer.group('local.sdn.cozystack.io').resource('policies').name('range-services').check('bypass').allowed()
  - name: pins
    expression: >-
      [string(object.metadata.?annotations[?'metallb.io/loadBalancerIPs'].orValue('')),
      string(object.metadata.?annotations[?'metallb.universe.tf/loadBalancerIPs'].orValue('')),
      string(object.spec.?loadBalancerIP.orValue(''))].filter(pin, pin != '' && size(pin) < 100)
  - name: newPins
    expression: >-
      variables.pins.filter(pin, oldObject == null || !(pin in [
      string(oldObject.metadata.?annotations[?'metallb.io/loadBalancerIPs'].orValue('')),
      string(oldObject.metadata.?annotations[?'metallb.universe.tf/loadBalancerIPs'].orValue('')),
      string(oldObject.spec.?loadBalancerIP.orValue(''))]))
  - name: newlyShown
    expression: >-
      object.?status.?loadBalancer.?ingress.orValue([]).map(entry, entry.?ip.orValue('')).filter(text, text != '' &&
      (oldObject == null || !oldObject.?status.?loadBalancer.?ingress.orValue([]).exists(old, old.?ip.orValue('') == text)))
  - name: gated
    expression: >-
      object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('') ==
      params.metadata.labels['range.drivers.local.sdn.cozystack.io/pool']
  validations:
  - expression: >-
      !variables.newPins.exists(pin, pin.split(',').exists(text, isIP(text.trim()) &&
      params.spec.addresses.exists(subnet, isCIDR(subnet) && cidr(subnet).containsIP(ip(text.trim()))))) || variables.exempt
    reason: Forbidden
    message: >-
      that IP belongs to an IPAddressClass and cannot be pinned:
      create an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim
  - expression: >-
      ['metallb.io/address-pool', 'metallb.universe.tf/address-pool'].all(key,
      object.metadata.?annotations[?key].orValue('') != params.metadata.name ||
      oldObject != null && oldObject.metadata.?annotations[?key].orValue('') == params.metadata.name) || variables.exempt
    reason: Forbidden
    message: >-
      that pool belongs to an IPAddressClass and cannot be asked for:
      create an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim
  # kube-proxy would send the IP's traffic to this Service. A long list could exhaust the cost budget, and so pass.
  - expression: >-
      !has(object.spec.externalIPs) || oldObject != null && object.spec.externalIPs == oldObject.spec.?externalIPs.orValue([]) ||
      size(object.spec.externalIPs) <= 32 && object.spec.externalIPs.all(text,
      oldObject != null && text in oldObject.spec.?externalIPs.orValue([]) ||
      isIP(text) && !params.spec.addresses.exists(subnet, isCIDR(subnet) && cidr(subnet).containsIP(ip(text)))) || variables.exempt
    reason: Forbidden
    message: >-
      spec.externalIPs has over 32 entries, or one that is not in plain form or belongs to an IPAddressClass:
      create an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim
  # MetalLB needs no exemption: it shows the pinned IP on a Service that has the gate label.
  - expression: >-
      variables.newlyShown.all(shown, isIP(shown) && (
      variables.gated && variables.pins.exists(pin, pin.split(',').exists(text, isIP(text.trim()) && ip(text.trim()) == ip(shown))) ||
      !params.spec.addresses.exists(subnet, isCIDR(subnet) && cidr(subnet).containsIP(ip(shown))))) || variables.exempt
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
  policyName: address-controller-range-pins
  validationActions: [Deny]
  # The policy runs once for each of the driver's pools.
  paramRef:
    namespace: metallb-system
    selector:
      matchExpressions:
      - key: range.drivers.local.sdn.cozystack.io/pool
        operator: Exists
    parameterNotFoundAction: Allow
