{{- if dig "keepAttached" "enabled" false .Values.AsMap }}
{{- $policy := include "address-controller.generated" (list . "keep-attached") }}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{ $policy }}
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" }}
{{ $policy | replace "apiVersion: admissionregistration.k8s.io/v1\n" "apiVersion: admissionregistration.k8s.io/v1beta1\n" }}
{{- else }}
{{- fail "keepAttached.enabled needs the kind MutatingAdmissionPolicy, which this cluster lacks: see docs/admins/keep-attached.md" }}
{{- end }}
{{- end }}
