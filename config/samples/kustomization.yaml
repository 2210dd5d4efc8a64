apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- class.yaml
- class_reserved.yaml
- addresses.yaml
- claim.yaml
- claim_dual.yaml
- service_auto_claim.yaml
