# Operators and kubectl replace write a Service's labels and annotations from scratch. This policy carries over
# those that keep a claim's IP on the Service. It only ever copies from the old object, so it grants nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: address-controller-keep-attached
spec:
  # Without it, the controllers put back what was dropped.
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [services]
      operations: [UPDATE]
  matchConditions:
  - name: named-a-claim
    expression: oldObject.metadata.?annotations[?'local.sdn.cozystack.io/ip-address-claim'].orValue('') != ''
  # The driver detaches by removing the same keys.
  - name: not-the-driver
    expression: >-
      !request.userInfo.username.endsWith(':address-controller-range-driver') && request.?options.?fieldManager.orValue('') != 'range-driver'
  variables:
  - name: before
    expression: oldObject.metadata.annotations
  - name: claim
    expression: variables.before['local.sdn.cozystack.io/ip-address-claim']
  - name: namedNow
    expression: object.metadata.?annotations[?'local.sdn.cozystack.io/ip-address-claim'].orValue('')
  - name: autoClaimed
    expression: >-
      variables.before[?'local.sdn.cozystack.io/auto-claimed'].orValue('') == variables.claim &&
      string(object.metadata.?annotations[?'local.sdn.cozystack.io/auto-claim'].orValue('')).trim().lowerAscii() != 'false'
  # A write that drops the claim's annotation and leaves the core's mark is no reset. It means to detach.
  - name: keepsClaim
    expression: >-
      variables.namedNow == variables.claim ||
      variables.namedNow == '' && variables.autoClaimed && !object.metadata.?annotations[?'local.sdn.cozystack.io/auto-claimed'].hasValue()
  - name: gate
    expression: oldObject.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
  - name: pinIsOurs
    expression: >-
      variables.before[?'metallb.io/loadBalancerIPs'].orValue('') == variables.before[?'range.drivers.local.sdn.cozystack.io/pinned'].orValue('')
  # MetalLB's own note is among them, or MetalLB would go on in a loop with the operator.
  - name: droppedAnnotations
    expression: >-
      ((variables.autoClaimed ? ['local.sdn.cozystack.io/ip-address-claim', 'local.sdn.cozystack.io/auto-claimed'] : []) +
      (variables.gate != '' ? ['range.drivers.local.sdn.cozystack.io/pinned', 'metallb.io/ip-allocated-from-pool'] : []) +
      (variables.gate != '' && variables.pinIsOurs ? ['metallb.io/loadBalancerIPs'] : []))
      .filter(key, variables.keepsClaim && key in variables.before && object.metadata.?annotations[?key].orValue('') == '')
  - name: droppedGate
    expression: >-
      variables.keepsClaim && variables.gate != '' && object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('') == ''
  # One mutation, so that the label never stays without the pin.
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (size(variables.droppedAnnotations) > 0 && !has(object.metadata.annotations) ?
        [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}] : []) +
        variables.droppedAnnotations.map(key,
        JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey(key), value: variables.before[key]}) +
        (variables.droppedGate && !has(object.metadata.labels) ? [JSONPatch{op: 'add', path: '/metadata/labels', value: {}}] : []) +
        (variables.droppedGate ?
        [JSONPatch{op: 'add', path: '/metadata/labels/range.drivers.local.sdn.cozystack.io~1gate', value: variables.gate}] : [])
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: address-controller-keep-attached
spec:
  policyName: address-controller-keep-attached
