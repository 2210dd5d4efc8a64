# Set the variable IMAGE_REPOSITORY, with its registry's host, and the secrets
# REGISTRY_USERNAME and REGISTRY_PASSWORD. Then push a tag such as v0.1.0.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      VERSION: ${{ github.ref_name }}
      IMG: ${{ vars.IMAGE_REPOSITORY }}:${{ github.ref_name }}
      HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - run: .ci/run
    - run: make release-files
    - uses: docker/setup-buildx-action@v3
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
