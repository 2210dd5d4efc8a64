apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClaim
metadata:
  name: mail
spec:
  className: public
  family: Dual
