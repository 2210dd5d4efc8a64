---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver
  namespace: address-controller-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - range.drivers.local.sdn.cozystack.io
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver
rules:
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclasses
  - ipaddressclaims
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddresses
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddresses/status
  - ipaddressclasses/status
  verbs:
  - patch
- apiGroups:
  - local.sdn.cozystack.io
  resourceNames:
  - range-services
  resources:
  - policies
  verbs:
  - bypass
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - metallb.io
  resources:
  - ipaddresspools
  - l2advertisements
  - bgpadvertisements
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver
  namespace: address-controller-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: address-controller-range-driver
subjects:
- kind: ServiceAccount
  name: address-controller-range-driver
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: address-controller-range-driver
subjects:
- kind: ServiceAccount
  name: address-controller-range-driver
  namespace: address-controller-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver-metrics
  namespace: address-controller-system
spec:
  ports:
  - name: https
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/component: range-driver
    app.kubernetes.io/name: address-controller
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver
  namespace: address-controller-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: range-driver
      app.kubernetes.io/name: address-controller
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-gate
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].hasValue()
      || object.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/pinned'].hasValue()
    name: ours
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - services
      - services/status
  validations:
  - expression: (variables.gate == '' || oldObject != null && variables.gate == oldObject.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue(''))
      && !('range.drivers.local.sdn.cozystack.io/pinned' in variables.written) ||
      variables.exempt
    message: 'labels and annotations under range.drivers.local.sdn.cozystack.io are
      set by the driver: leave them out, and name a claim in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: '!variables.written.exists(key, key.endsWith(''/allow-shared-ip''))
      || variables.exempt'
    message: 'a claim''s IP serves one Service and cannot be shared: leave allow-shared-ip
      out, and put all the ports on one Service'
    reason: Forbidden
  - expression: variables.written.all(key, !key.endsWith('/loadBalancerIPs') || size(object.metadata.annotations[key])
      < 100 && object.metadata.annotations[key].split(',').all(text, isIP(text.trim())))
      && (object.spec.?loadBalancerIP.orValue('') == '' || isIP(object.spec.loadBalancerIP)
      || oldObject != null && object.spec.loadBalancerIP == oldObject.spec.?loadBalancerIP.orValue(''))
      || variables.exempt
    message: 'this Service has a claim''s IP, and the new pin is not one or two plain
      IPs: leave it out, or write it as 192.0.2.1 or 192.0.2.1,2001:db8::1'
    reason: Forbidden
  variables:
  - expression: authorizer.group('local.sdn.cozystack.io').resource('policies').name('range-services').check('bypass').allowed()
    name: exempt
  - expression: object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
    name: gate
  - expression: '[''range.drivers.local.sdn.cozystack.io/pinned'', ''metallb.io/allow-shared-ip'',
      ''metallb.universe.tf/allow-shared-ip'', ''metallb.io/loadBalancerIPs'', ''metallb.universe.tf/loadBalancerIPs''].filter(key,
      object.metadata.?annotations[?key].orValue('''') != '''' && (oldObject == null
      || oldObject.metadata.?annotations[?key].orValue('''') != object.metadata.annotations[key]))'
    name: written
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-pins
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - services
      - services/status
  paramKind:
    apiVersion: metallb.io/v1beta1
    kind: IPAddressPool
  validations:
  - expression: '!variables.newPins.exists(pin, pin.split('','').exists(text, isIP(text.trim())
      && params.spec.addresses.exists(subnet, isCIDR(subnet) && cidr(subnet).containsIP(ip(text.trim())))))
      || variables.exempt'
    message: 'that IP belongs to an IPAddressClass and cannot be pinned: create an
      IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: '[''metallb.io/address-pool'', ''metallb.universe.tf/address-pool''].all(key,
      object.metadata.?annotations[?key].orValue('''') != params.metadata.name ||
      oldObject != null && oldObject.metadata.?annotations[?key].orValue('''') ==
      params.metadata.name) || variables.exempt'
    message: 'that pool belongs to an IPAddressClass and cannot be asked for: create
      an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: '!has(object.spec.externalIPs) || oldObject != null && object.spec.externalIPs
      == oldObject.spec.?externalIPs.orValue([]) || size(object.spec.externalIPs)
      <= 32 && object.spec.externalIPs.all(text, oldObject != null && text in oldObject.spec.?externalIPs.orValue([])
      || isIP(text) && !params.spec.addresses.exists(subnet, isCIDR(subnet) && cidr(subnet).containsIP(ip(text))))
      || variables.exempt'
    message: 'spec.externalIPs has over 32 entries, or one that is not in plain form
      or belongs to an IPAddressClass: create an IPAddressClaim, and name it in the
      annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: variables.newlyShown.all(shown, isIP(shown) && ( variables.gated &&
      variables.pins.exists(pin, pin.split(',').exists(text, isIP(text.trim()) &&
      ip(text.trim()) == ip(shown))) || !params.spec.addresses.exists(subnet, isCIDR(subnet)
      && cidr(subnet).containsIP(ip(shown))))) || variables.exempt
    message: 'that IP is not in plain form, or belongs to an IPAddressClass and no
      claim gives it to this Service: leave the status to the load balancer, and name
      a claim in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  variables:
  - expression: authorizer.group('local.sdn.cozystack.io').resource('policies').name('range-services').check('bypass').allowed()
    name: exempt
  - expression: '[string(object.metadata.?annotations[?''metallb.io/loadBalancerIPs''].orValue('''')),
      string(object.metadata.?annotations[?''metallb.universe.tf/loadBalancerIPs''].orValue('''')),
      string(object.spec.?loadBalancerIP.orValue(''''))].filter(pin, pin != '''' &&
      size(pin) < 100)'
    name: pins
  - expression: variables.pins.filter(pin, oldObject == null || !(pin in [ string(oldObject.metadata.?annotations[?'metallb.io/loadBalancerIPs'].orValue('')),
      string(oldObject.metadata.?annotations[?'metallb.universe.tf/loadBalancerIPs'].orValue('')),
      string(oldObject.spec.?loadBalancerIP.orValue(''))]))
    name: newPins
  - expression: object.?status.?loadBalancer.?ingress.orValue([]).map(entry, entry.?ip.orValue('')).filter(text,
      text != '' && (oldObject == null || !oldObject.?status.?loadBalancer.?ingress.orValue([]).exists(old,
      old.?ip.orValue('') == text)))
    name: newlyShown
  - expression: object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
      == params.metadata.labels['range.drivers.local.sdn.cozystack.io/pool']
    name: gated
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-gate
spec:
  policyName: address-controller-range-gate
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-pins
spec:
  paramRef:
    namespace: metallb-system
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: range.drivers.local.sdn.cozystack.io/pool
        operator: Exists
  policyName: address-controller-range-pins
  validationActions:
  - Deny
