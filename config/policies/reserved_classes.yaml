apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: address-controller-reserved-classes
spec:
  # The API server takes a moment to find new CRDs, and the core enforces this rule anyway.
  failurePolicy: Ignore
  paramKind:
    apiVersion: local.sdn.cozystack.io/v1alpha1
    kind: IPAddressClass
  matchConstraints:
    resourceRules:
    - apiGroups: [local.sdn.cozystack.io]
      apiVersions: ["*"]
      resources: [ipaddressclaims]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: reserved
    expression: params != null && has(params.spec.allowedNamespaces)
  - name: asks-anew
    expression: >-
      oldObject == null || object.spec.?className.orValue('') != oldObject.spec.?className.orValue('') ||
      object.spec.family != oldObject.spec.family
  variables:
  - name: className
    expression: >-
      object.spec.?className.orValue('') != '' ? object.spec.className :
      oldObject == null ? '' : oldObject.?status.?className.orValue('')
  - name: isDefault
    expression: >-
      !has(params.metadata.deletionTimestamp) &&
      params.metadata.?annotations[?'ipaddressclass.local.sdn.cozystack.io/is-default-class'].orValue('') == 'true'
  - name: labels
    expression: params.spec.allowedNamespaces.?matchLabels.orValue({})
  validations:
  - expression: >-
      !(variables.className == params.metadata.name || variables.className == '' && variables.isDefault) ||
      request.namespace in params.spec.allowedNamespaces.?names.orValue([]) ||
      size(variables.labels) > 0 && variables.labels.all(key,
      key in namespaceObject.metadata.labels && namespaceObject.metadata.labels[key] == variables.labels[key]) ||
      authorizer.group('local.sdn.cozystack.io').resource('policies').name('reserved-classes').check('bypass').allowed()
    reason: Forbidden
    messageExpression: >-
      (variables.className == '' ? 'the default class ' : 'class ') + params.metadata.name +
      ' is reserved for other namespaces: name another class, or ask an admin to allow namespace ' + request.namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: address-controller-reserved-classes
spec:
  policyName: address-controller-reserved-classes
  validationActions: [Deny]
  # The policy runs once for each class.
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
