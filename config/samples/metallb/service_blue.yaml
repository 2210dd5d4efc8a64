apiVersion: v1
kind: Service
metadata:
  name: blue
  annotations:
    local.sdn.cozystack.io/ip-address-claim: web
spec:
  type: LoadBalancer
  selector:
    app: blue
  ports:
  - port: 443
