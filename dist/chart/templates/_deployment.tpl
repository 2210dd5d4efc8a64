{{/* Takes the root, the program's name, its values (replicas, extraArgs, resources) and its own flags. */}}
{{- define "address-controller.deployment" -}}
{{- $all := .root.Values -}}
{{- $labels := dict "app.kubernetes.io/name" "address-controller" "app.kubernetes.io/component" .name | toJson -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: address-controller-{{ .name }}
  namespace: {{ quote .root.Release.Namespace }}
  labels:
    app.kubernetes.io/name: address-controller
spec:
  replicas: {{ .values.replicas }}
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: address-controller-{{ .name }}
      terminationGracePeriodSeconds: 45
      {{- range $key, $value := pick $all "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{ $labels }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: {{ .name }}
        image: {{ printf "%s:%s" $all.image.repository ($all.image.tag | default .root.Chart.AppVersion) | quote }}
        command:
        - /{{ .name }}
        args:
        - --leader-elect
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8443
        {{- if $all.metricsCertSecret }}
        - --metrics-cert-path=/etc/metrics-cert
        {{- end }}
        {{- range concat .flags .values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        - name: health
          containerPort: 8081
        - name: metrics
          containerPort: 8443
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          initialDelaySeconds: 15
          periodSeconds: 20
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
        resources: {{ toJson .values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      {{- with $all.metricsCertSecret }}
        volumeMounts:
        - name: metrics-cert
          mountPath: /etc/metrics-cert
          readOnly: true
      volumes:
      - name: metrics-cert
        secret:
          secretName: {{ quote . }}
          items:
          - {key: tls.crt, path: tls.crt}
          - {key: tls.key, path: tls.key}
      {{- end }}
{{- end }}
