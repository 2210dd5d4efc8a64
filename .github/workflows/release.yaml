# Set the variable IMAGE_REPOSITORY, with its registry's host, and the secrets
# REGISTRY_USERNAME and REGISTRY_PASSWORD. Then push a tag such as v0.1.0.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  ci:
    uses: ./.github/workflows/ci.yaml
  release:
    needs: ci
    permissions:
      contents: write
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      VERSION: ${{ github.ref_name }}
      IMG: ${{ vars.IMAGE_REPOSITORY }}:${{ github.ref_name }}
      HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
    steps:
    - uses: actions/checkout@v7
      with:
        persist-credentials: false
    - uses: actions/setup-go@v7
      with:
        # go.mod names the oldest Go that works, which lacks the later security fixes.
        go-version: "1.26"
        check-latest: true
    - run: make release-files
    - uses: docker/setup-buildx-action@v4
    - name: Push the images
      env:
        USERNAME: ${{ secrets.REGISTRY_USERNAME }}
        PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: |
        docker login "${IMG%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
        make docker-buildx
    - name: Publish the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: gh release create "$VERSION" bin/release/* --verify-tag --generate-notes
