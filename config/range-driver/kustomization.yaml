# Goes into the namespace that config/default creates.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: address-controller-system
labels:
- pairs:
    app.kubernetes.io/name: address-controller
resources:
- rbac.yaml
- driver.yaml
- policies.yaml
