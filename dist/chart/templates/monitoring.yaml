{{- if .Values.monitoring.enabled }}
{{- range include "address-controller.generated" (list . "monitoring") | splitList "\n---\n" }}
---
{{ merge (fromYaml .) (dict "metadata" (dict "labels" $.Values.monitoring.labels)) | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.scrapers }}
---
{{ include "address-controller.binding" (list "address-controller-metrics-reader" .) }}
{{- end }}
