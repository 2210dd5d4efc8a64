apiVersion: apps/v1
kind: Deployment
metadata:
  name: address-controller-range-driver
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: address-controller
      app.kubernetes.io/component: range-driver
  template:
    metadata:
      labels:
        app.kubernetes.io/name: address-controller
        app.kubernetes.io/component: range-driver
    spec:
      serviceAccountName: address-controller-range-driver
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: address-controller
            app.kubernetes.io/component: range-driver
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: range-driver
        image: address-controller
        command:
        - /range-driver
        args:
        - --leader-elect
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8443
        - --metallb-namespace=metallb-system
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
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
---
apiVersion: v1
kind: Service
metadata:
  name: address-controller-range-driver-metrics
spec:
  selector:
    app.kubernetes.io/name: address-controller
    app.kubernetes.io/component: range-driver
  ports:
  - name: https
    port: 8443
    targetPort: metrics
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: address-controller-range-driver
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: address-controller
      app.kubernetes.io/component: range-driver
