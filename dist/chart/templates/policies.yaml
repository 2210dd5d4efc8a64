{{- if .Values.policies.enabled }}
{{ include "address-controller.generated" (list . "policies") }}
{{- end }}
{{- with .Values.policies.exempt }}
---
{{ include "address-controller.binding" (list "address-controller-policy-exempt" .) }}
{{- end }}
