# A release repeats the last entry for each platform, and fills in the ${...}.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: ipaddr
spec:
  version: ${VERSION}
  homepage: ${HOMEPAGE}
  shortDescription: Manage IP address claims, addresses and classes
  description: |
    Shows who holds which IP and why a claim waits, adds addresses in bulk,
    adopts, quarantines and reassigns them, and relinks them after a restore.
    For clusters that run the address controller.
  platforms:
  - selector:
      matchLabels:
        os: ${OS}
        arch: ${ARCH}
    uri: ${HOMEPAGE}/releases/download/${VERSION}/${ARCHIVE}
    sha256: ${SHA256}
    bin: kubectl-ipaddr
    files:
    - from: kubectl-ipaddr
      to: .
    - from: LICENSE
      to: .
