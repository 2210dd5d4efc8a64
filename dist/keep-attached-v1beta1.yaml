apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-keep-attached
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: oldObject.metadata.?annotations[?'local.sdn.cozystack.io/ip-address-claim'].orValue('')
      != ''
    name: named-a-claim
  - expression: '!request.userInfo.username.endsWith('':address-controller-range-driver'')
      && request.?options.?fieldManager.orValue('''') != ''range-driver'''
    name: not-the-driver
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - services
  mutations:
  - jsonPatch:
      expression: '(size(variables.droppedAnnotations) > 0 && !has(object.metadata.annotations)
        ? [JSONPatch{op: ''add'', path: ''/metadata/annotations'', value: {}}] : [])
        + variables.droppedAnnotations.map(key, JSONPatch{op: ''add'', path: ''/metadata/annotations/''
        + jsonpatch.escapeKey(key), value: variables.before[key]}) + (variables.droppedGate
        && !has(object.metadata.labels) ? [JSONPatch{op: ''add'', path: ''/metadata/labels'',
        value: {}}] : []) + (variables.droppedGate ? [JSONPatch{op: ''add'', path:
        ''/metadata/labels/range.drivers.local.sdn.cozystack.io~1gate'', value: variables.gate}]
        : [])'
    patchType: JSONPatch
  reinvocationPolicy: IfNeeded
  variables:
  - expression: oldObject.metadata.annotations
    name: before
  - expression: variables.before['local.sdn.cozystack.io/ip-address-claim']
    name: claim
  - expression: object.metadata.?annotations[?'local.sdn.cozystack.io/ip-address-claim'].orValue('')
    name: namedNow
  - expression: variables.before[?'local.sdn.cozystack.io/auto-claimed'].orValue('')
      == variables.claim && string(object.metadata.?annotations[?'local.sdn.cozystack.io/auto-claim'].orValue('')).trim().lowerAscii()
      != 'false'
    name: autoClaimed
  - expression: variables.namedNow == variables.claim || variables.namedNow == ''
      && variables.autoClaimed && !object.metadata.?annotations[?'local.sdn.cozystack.io/auto-claimed'].hasValue()
    name: keepsClaim
  - expression: oldObject.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
    name: gate
  - expression: variables.before[?'metallb.io/loadBalancerIPs'].orValue('') == variables.before[?'range.drivers.local.sdn.cozystack.io/pinned'].orValue('')
    name: pinIsOurs
  - expression: '((variables.autoClaimed ? [''local.sdn.cozystack.io/ip-address-claim'',
      ''local.sdn.cozystack.io/auto-claimed''] : []) + (variables.gate != '''' ? [''range.drivers.local.sdn.cozystack.io/pinned'',
      ''metallb.io/ip-allocated-from-pool''] : []) + (variables.gate != '''' && variables.pinIsOurs
      ? [''metallb.io/loadBalancerIPs''] : [])) .filter(key, variables.keepsClaim
      && key in variables.before && object.metadata.?annotations[?key].orValue('''')
      == '''')'
    name: droppedAnnotations
  - expression: variables.keepsClaim && variables.gate != '' && object.metadata.?labels[?'range.drivers.local.sdn.cozystack.io/gate'].orValue('')
      == ''
    name: droppedGate
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-keep-attached
spec:
  policyName: address-controller-keep-attached
