{{/* Not in crds/, which Helm never upgrades. An annotation keeps them at uninstall. */}}
{{- if .Values.crds.enabled }}
{{ include "address-controller.generated" (list . "crds") }}
{{- end }}
