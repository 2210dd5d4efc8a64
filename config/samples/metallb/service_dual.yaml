apiVersion: v1
kind: Service
metadata:
  name: mail
  annotations:
    local.sdn.cozystack.io/ip-address-claim: mail
spec:
  type: LoadBalancer
  ipFamilyPolicy: RequireDualStack
  selector:
    app: mail
  ports:
  - port: 443
