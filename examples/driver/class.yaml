apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClass
metadata:
  name: cloud
spec:
  provisioner: cloud.example.com
  reclaimPolicy: Delete
