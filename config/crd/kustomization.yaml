apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/local.sdn.cozystack.io_ipaddressclasses.yaml
- bases/local.sdn.cozystack.io_ipaddresses.yaml
- bases/local.sdn.cozystack.io_ipaddressclaims.yaml
