{{- if .Values.monitoring.enabled }}
{{- range include "address-controller.generated" (list . "monitoring") | splitList "\n---\n" }}
{{- $object := merge (fromYaml .) (dict "metadata" (dict "labels" $.Values.monitoring.labels)) }}
{{- if and (eq $object.kind "ServiceMonitor") $.Values.monitoring.tlsConfig }}
{{- $_ := set (first $object.spec.endpoints) "tlsConfig" $.Values.monitoring.tlsConfig }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.scrapers }}
---
{{ include "address-controller.binding" (list "address-controller-metrics-reader" .) }}
{{- end }}
