apiVersion: v1
kind: Service
metadata:
  name: metrics
  namespace: system
spec:
  selector:
    app.kubernetes.io/name: address-controller
    app.kubernetes.io/component: manager
  ports:
  - name: https
    port: 8443
    targetPort: metrics
