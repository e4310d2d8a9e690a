# The image of one extension, or with EXTENSION=backup of the trellis command, which that chart runs:
#   docker build --build-arg EXTENSION=dns --tag trellis-dns:devel .
FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG EXTENSION=dns
ARG VERSION=devel
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    export CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH && \
    main=./extensions/$EXTENSION/cmd/trellis-$EXTENSION && \
    if [ "$EXTENSION" = backup ]; then main=./cmd/trellis; fi && \
    hack/licenses /out $main && \
    go build -trimpath -o /out/extension \
      -ldflags "-s -w -X $(go list -m)/internal/version.release=$VERSION" \
      $main && \
    mkdir -m 1777 /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
ENV HOME=/tmp
USER 65532:65532
ENTRYPOINT ["/extension"]
