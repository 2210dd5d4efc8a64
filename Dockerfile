FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY api api
COPY cmd cmd
COPY internal internal
COPY pkg pkg
ARG TARGETOS TARGETARCH
ARG VERSION=unreleased
ENV CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH
RUN go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/manager ./cmd && \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/range-driver ./cmd/range-driver

# Both talk to the API server alone, whose CA comes with the ServiceAccount.
FROM scratch
COPY --from=build /out/ /
USER 65532:65532
ENTRYPOINT ["/manager"]
