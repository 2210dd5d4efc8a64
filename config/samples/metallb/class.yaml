apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClass
metadata:
  name: public
  annotations:
    ipaddressclass.local.sdn.cozystack.io/is-default-class: "true"
    ipaddressclass.local.sdn.cozystack.io/is-auto-claim-class: "true"
spec:
  provisioner: range.drivers.local.sdn.cozystack.io
  reclaimPolicy: Delete
  parameters:
    addresses: [203.0.113.0/29, "2001:db8::/64"]
    exclude: [203.0.113.1-203.0.113.2]
    metallb:
      advertise: L2
