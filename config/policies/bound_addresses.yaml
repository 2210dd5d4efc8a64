apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: address-controller-bound-addresses
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [local.sdn.cozystack.io]
      apiVersions: ["*"]
      resources: [ipaddresses]
      operations: [UPDATE, DELETE]
  matchConditions:
  # The phase trails a bind by a write, so Available with a claimRef is Bound already.
  - name: bound
    expression: has(oldObject.spec.claimRef) && oldObject.?status.?phase.orValue('') in ['Bound', 'Available']
  variables:
  - name: holder
    expression: oldObject.spec.claimRef.namespace + '/' + oldObject.spec.claimRef.name
  # Naming the claim keeps a forgotten annotation from exposing the next holder.
  - name: meant
    expression: >-
      (object == null ? oldObject : object).metadata.?annotations[?'ipaddress.local.sdn.cozystack.io/take-from'].orValue('') ==
      variables.holder
  # Admins are the ones who make this mistake, so a right that comes from a wildcard does not count.
  - name: manager
    expression: >-
      authorizer.group('local.sdn.cozystack.io').resource('policies').name('bound-addresses').check('bypass').allowed() &&
      !authorizer.group('local.sdn.cozystack.io').resource('policies').name('bound-addresses').check('anything').allowed()
  validations:
  - expression: >-
      object != null || has(oldObject.metadata.deletionTimestamp) || variables.meant || variables.manager
    reason: Forbidden
    messageExpression: >-
      'claim ' + variables.holder + ' holds this IP, and its driver would tear it down at once: delete the claim instead, ' +
      'or if you mean it, first annotate the address with ipaddress.local.sdn.cozystack.io/take-from=' + variables.holder
  - expression: >-
      object == null || has(object.spec.claimRef) && object.spec.claimRef == oldObject.spec.claimRef ||
      variables.meant || variables.manager
    reason: Forbidden
    messageExpression: >-
      'claim ' + variables.holder + ' holds this IP, and would lose it: leave spec.claimRef as it is, delete the claim first, ' +
      'or if you mean it, annotate the address with ipaddress.local.sdn.cozystack.io/take-from=' + variables.holder
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: address-controller-bound-addresses
spec:
  policyName: address-controller-bound-addresses
  validationActions: [Deny]
