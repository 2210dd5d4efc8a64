{{/*
Names do not depend on the release, so Helm refuses a second one in the cluster.
*/}}

{{/* Takes the root and the name of a file that `make build-installer` writes. */}}
{{- define "address-controller.generated" -}}
{{- $root := index . 0 -}}
{{ $root.Files.Get (printf "generated/%s.yaml" (index . 1)) | replace "namespace: address-controller-system" (printf "namespace: %q" $root.Release.Namespace) }}
{{- end }}

{{/* Takes the name of a ClusterRole and its subjects. */}}
{{- define "address-controller.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ index . 0 }}
  labels:
    app.kubernetes.io/name: address-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ index . 0 }}
subjects:
{{ toYaml (index . 1) }}
{{- end }}
