# DNS over TCP and UDP, on the IP of one claim.
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClaim
metadata:
  name: dns
---
apiVersion: v1
kind: Service
metadata:
  name: dns-tcp
  annotations:
    local.sdn.cozystack.io/ip-address-claim: dns
    metallb.io/allow-shared-ip: dns
spec:
  type: LoadBalancer
  selector:
    app: dns
  ports:
  - port: 53
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  name: dns-udp
  annotations:
    local.sdn.cozystack.io/ip-address-claim: dns
    metallb.io/allow-shared-ip: dns
spec:
  type: LoadBalancer
  selector:
    app: dns
  ports:
  - port: 53
    protocol: UDP
