{{- if .Values.rangeDriver.enabled }}
{{- $metallb := .Values.rangeDriver.metallbNamespace }}
{{ include "address-controller.generated" (list . "range-driver") }}
---
{{ include "address-controller.deployment" (dict "root" . "name" "range-driver" "values" .Values.rangeDriver "flags" (list (print "--metallb-namespace=" $metallb))) }}
{{- end }}
