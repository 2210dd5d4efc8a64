apiVersion: v2
name: address-controller
description: IP addresses as a Kubernetes resource, with classes and claims
type: application
# A release sets both versions.
version: 0.0.0
appVersion: dev
kubeVersion: ">=1.32.0-0"
