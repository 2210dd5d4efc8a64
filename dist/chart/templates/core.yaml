{{/* Managers in two namespaces would not share a lease, and --take-ownership turns Helm's own refusal off. */}}
{{- with lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "address-controller-manager" }}
{{- $namespaces := list }}
{{- range .subjects }}
{{- $namespaces = append $namespaces .namespace | compact }}
{{- end }}
{{- if and $namespaces (not (has $.Release.Namespace $namespaces)) }}
{{- fail (printf "address-controller is installed in namespace %s. Uninstall it there first, in the way that keeps the CRDs: see \"Where the CRDs exist already\" in docs/admins/existing-crds.md" (first $namespaces)) }}
{{- end }}
{{- end }}
{{ include "address-controller.generated" (list . "core") }}
---
{{ include "address-controller.deployment" (dict "root" . "name" "manager" "values" .Values "flags" list) }}
