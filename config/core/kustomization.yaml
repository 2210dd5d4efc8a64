# Everything but the CRDs. Deleting this loses no address.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: address-controller-system
namePrefix: address-controller-
labels:
- pairs:
    app.kubernetes.io/name: address-controller
resources:
- ../rbac
- ../manager
