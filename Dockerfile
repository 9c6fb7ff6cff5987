# An image of pipectl alone, with CA certificates and no shell:
#
#   docker build -t pipectl .
#   docker run --rm -v "$PWD/examples:/etc/pipectl:ro" pipectl run /etc/pipectl/wordcount.yaml --once --state-dir /var/lib/pipectl
#
# With no arguments it runs every pipeline in /etc/pipectl, and keeps state in /var/lib/pipectl.

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
# The image's Go may be older than the one that go.mod names.
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/pipectl ./cmd/pipectl && mkdir /out/state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/pipectl /usr/local/bin/pipectl
COPY --from=build --chown=65532:65532 /out/state /var/lib/pipectl
# By number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/pipectl"]
CMD ["run", "/etc/pipectl", "--state-dir", "/var/lib/pipectl"]
