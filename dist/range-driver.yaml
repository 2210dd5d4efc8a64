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
  - ""
  resources:
  - services/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - address-controller-range-pins
  resources:
  - validatingadmissionpolicybindings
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
  - metallb.io
  resources:
  - bfdprofiles
  verbs:
  - list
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
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-driver
  namespace: address-controller-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: range-driver
      app.kubernetes.io/name: address-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: range-driver
        app.kubernetes.io/name: address-controller
    spec:
      containers:
      - args:
        - --leader-elect
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8443
        - --metallb-namespace=metallb-system
        command:
        - /range-driver
        image: address-controller:dev
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          initialDelaySeconds: 15
          periodSeconds: 20
        name: range-driver
        ports:
        - containerPort: 8081
          name: health
        - containerPort: 8443
          name: metrics
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: address-controller-range-driver
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: range-driver
            app.kubernetes.io/name: address-controller
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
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
  - expression: variables.written.all(key, !key.endsWith('/loadBalancerIPs') || size(object.metadata.annotations[key])
      < 100 && object.metadata.annotations[key].split(',').all(text, isIP(text.trim())))
      && (object.spec.?loadBalancerIP.orValue('') == '' || isIP(object.spec.loadBalancerIP)
      || oldObject != null && object.spec.loadBalancerIP == oldObject.spec.?loadBalancerIP.orValue(''))
      || variables.exempt
    message: 'this Service has a claim''s IP, and the new pin is not one or two plain
      IPs: leave it out, or write it as 192.0.2.1 or 192.0.2.1,2001:db8::1'
    reason: Forbidden
  - expression: oldObject == null || variables.gate == '' || object.?status.?loadBalancer.?ingress.hasValue()
      || object.spec.type != 'LoadBalancer' || object.spec.?ipFamilyPolicy.orValue('')
      != 'PreferDualStack' || size(oldObject.?status.?loadBalancer.?ingress.orValue([]))
      != 1 || !string(object.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/pinned'].orValue('')).contains(',')
      || !(oldObject.status.loadBalancer.ingress[0].?ip.orValue('') in object.metadata.annotations['range.drivers.local.sdn.cozystack.io/pinned'].split(','))
      || variables.exempt
    message: this Service keeps its first IP until it can have its second too
    reason: Forbidden
  variables:
  - expression: authorizer.group('local.sdn.cozystack.io').resource('policies').name('range-services').check('bypass').allowed()
    name: exempt
  - expression: object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
    name: gate
  - expression: '[''range.drivers.local.sdn.cozystack.io/pinned'', ''metallb.io/loadBalancerIPs'',
      ''metallb.universe.tf/loadBalancerIPs''].filter(key, object.metadata.?annotations[?key].orValue('''')
      != '''' && (oldObject == null || oldObject.metadata.?annotations[?key].orValue('''')
      != object.metadata.annotations[key]))'
    name: written
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-range-ips
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: has(object.spec.externalIPs) && (oldObject == null || object.spec.externalIPs
      != oldObject.spec.?externalIPs.orValue([])) || has(object.spec.loadBalancerIP)
      && (oldObject == null || object.spec.loadBalancerIP != oldObject.spec.?loadBalancerIP.orValue(''))
      || object.?status.?loadBalancer.?ingress.hasValue() && (oldObject == null ||
      object.status.loadBalancer.ingress != oldObject.?status.?loadBalancer.?ingress.orValue([]))
      || has(object.metadata.annotations) && ['metallb.io/loadBalancerIPs', 'metallb.universe.tf/loadBalancerIPs',
      'metallb.io/address-pool', 'metallb.universe.tf/address-pool'].exists(key, key
      in object.metadata.annotations && (oldObject == null || object.metadata.annotations[key]
      != oldObject.metadata.?annotations[?key].orValue('')))
    name: asks-for-an-ip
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
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
  validations:
  - expression: variables.published || size(variables.newExternalIPs) == 0 && size(variables.newlyShown)
      == 0 && !(variables.gated && size(variables.newPins) > 0) || variables.exempt
    message: 'the range driver has not said yet which IPs belong to an IPAddressClass:
      try again, and if this lasts, ask an admin to check that the driver runs'
    reason: Forbidden
  - expression: size(variables.newPins) == 0 || variables.namesClaim || variables.gated
      || variables.exempt || variables.newPins.all(address, !(string(address) in variables.ofAClass))
    message: 'that IP belongs to an IPAddressClass and cannot be pinned: leave the
      pin out, create an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: size(variables.newPins) == 0 || !variables.gated || variables.exempt
      || !variables.namesClaim && variables.newPins.all(address, !(string(address)
      in variables.inAPool))
    message: 'this Service has a claim''s IP, and another cannot be pinned: leave
      the pin out, or first detach the Service by removing the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: variables.namesClaim || ['metallb.io/address-pool', 'metallb.universe.tf/address-pool'].all(key,
      object.metadata.?annotations[?key].orValue('') == '' || oldObject != null &&
      oldObject.metadata.?annotations[?key].orValue('') == object.metadata.annotations[key]
      || !(object.metadata.annotations[key] in string(params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/guarded-pools'].orValue('')).split('
      '))) || variables.exempt
    message: 'that pool belongs to an IPAddressClass and cannot be asked for: create
      an IPAddressClaim, and name it in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: size(variables.newExternalIPs) == 0 || variables.exempt || size(variables.newExternalIPs)
      <= 32 && variables.newExternalIPs.all(text, isIP(text) && !(text in variables.ofAClass))
    message: 'spec.externalIPs has over 32 new entries, or one that is not in plain
      form or belongs to an IPAddressClass: create an IPAddressClaim, and name it
      in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  - expression: size(variables.newlyShown) == 0 || variables.exempt || !variables.gated
      && variables.newlyShown.all(text, isIP(text) && !(text in variables.ofAClass))
    message: 'that IP is not in plain form, or belongs to an IPAddressClass and no
      claim gives it to this Service: leave the status to the load balancer, and name
      a claim in the annotation local.sdn.cozystack.io/ip-address-claim'
    reason: Forbidden
  variables:
  - expression: authorizer.group('local.sdn.cozystack.io').resource('policies').name('range-services').check('bypass').allowed()
    name: exempt
  - expression: params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/guarded-cidrs'].hasValue()
    name: published
  - expression: string(params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/guarded-cidrs'].orValue(''))
      .split(' ').map(group, group != '', group.split(','))
    name: guarded
  - expression: string(params.metadata.?annotations[?'range.drivers.local.sdn.cozystack.io/spare-cidrs'].orValue(''))
      .split(' ').map(group, group != '', group.split(','))
    name: spare
  - expression: object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
      != ''
    name: gated
  - expression: object.metadata.?annotations[?'local.sdn.cozystack.io/ip-address-claim'].orValue('')
      != ''
    name: namesClaim
  - expression: '[string(object.metadata.?annotations[?''metallb.io/loadBalancerIPs''].orValue('''')),
      string(object.metadata.?annotations[?''metallb.universe.tf/loadBalancerIPs''].orValue('''')),
      string(object.metadata.?annotations[?''range.drivers.local.sdn.cozystack.io/pinned''].orValue('''')),
      string(object.spec.?loadBalancerIP.orValue(''''))].filter(pin, size(pin) < 100)
      .join('','').split('','').map(text, isIP(text.trim()), ip(text.trim()))'
    name: pinned
  - expression: '(oldObject == null ? [''''] : [string(oldObject.metadata.?annotations[?''metallb.io/loadBalancerIPs''].orValue('''')),
      string(oldObject.metadata.?annotations[?''metallb.universe.tf/loadBalancerIPs''].orValue('''')),
      string(oldObject.metadata.?annotations[?''range.drivers.local.sdn.cozystack.io/pinned''].orValue('''')),
      string(oldObject.spec.?loadBalancerIP.orValue(''''))]).filter(pin, size(pin)
      < 100) .join('','').split('','').map(text, isIP(text.trim()), ip(text.trim()))'
    name: pinnedBefore
  - expression: variables.pinned.filter(address, !(address in variables.pinnedBefore))
    name: newPins
  - expression: object.spec.?externalIPs.orValue([]).filter(text, oldObject == null
      || !(text in oldObject.spec.?externalIPs.orValue([])))
    name: newExternalIPs
  - expression: 'oldObject == null ? [] : oldObject.?status.?loadBalancer.?ingress.orValue([]).map(entry,
      entry.?ip.orValue(''''))'
    name: shownBefore
  - expression: object.?status.?loadBalancer.?ingress.orValue([]).map(entry, entry.?ip.orValue('')).filter(text,
      text != '' && !(text in variables.shownBefore) && !(variables.gated && isIP(text)
      && ip(text) in variables.pinned))
    name: newlyShown
  - expression: '(variables.newPins.map(address, string(address)) + variables.newExternalIPs
      + variables.newlyShown).filter(text, isIP(text) && variables.guarded.exists(group,
      int(group[0]) <= (ip(text).family() == 4 ? 32 : 128) && string(cidr(text + ''/''
      + group[0]).masked()) in group))'
    name: inAPool
  - expression: 'variables.inAPool.filter(text, !variables.spare.exists(group, int(group[0])
      <= (ip(text).family() == 4 ? 32 : 128) && string(cidr(text + ''/'' + group[0]).masked())
      in group))'
    name: ofAClass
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
    name: address-controller-range-pins
    parameterNotFoundAction: Allow
  policyName: address-controller-range-ips
  validationActions:
  - Deny
