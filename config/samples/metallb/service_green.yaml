apiVersion: v1
kind: Service
metadata:
  name: green
  annotations:
    local.sdn.cozystack.io/ip-address-claim: web
spec:
  type: LoadBalancer
  selector:
    app: green
  ports:
  - port: 443
