apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  name: ip-203-0-113-7
spec:
  className: public
  address: "203.0.113.7"
  source:
    fromClass: {}
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  name: ip-203-0-113-8
spec:
  className: public
  address: "203.0.113.8"
  source:
    fromClass: {}
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  name: ip-203-0-113-9
spec:
  className: public
  address: "203.0.113.9"
  source:
    fromClass: {}
---
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddress
metadata:
  name: ip-2001-db8--7
spec:
  className: public
  address: "2001:db8::7"
  source:
    fromClass: {}
