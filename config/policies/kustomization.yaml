# Add this beside config/default to turn the admission policies on.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/name: address-controller
resources:
- claim_fields.yaml
- bound_addresses.yaml
- reserved_classes.yaml
