# Bounds the claims of a namespace, auto-claims included. A Dual claim counts once.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: ip-addresses
spec:
  hard:
    count/ipaddressclaims.local.sdn.cozystack.io: "3"
