# Needs Kubernetes 1.36. dist/ also has it as v1beta1, for 1.34 and 1.35.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/name: address-controller
resources:
- policy.yaml
