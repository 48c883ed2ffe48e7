FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
# The image pins its own patch release, which may be older than go.mod's.
ENV GOTOOLCHAIN=auto CGO_ENABLED=0
COPY go.mod go.sum ./
RUN go mod download
COPY source.go ./
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /caulk ./cmd/caulk
RUN for arch in amd64 arm64; do \
      GOOS=linux GOARCH=$arch go build -trimpath -ldflags='-s -w' -o /caulk-agent-linux-$arch ./cmd/caulk-agent || exit; \
    done

# BusyBox and not scratch, because kubectl cp needs tar to fetch a recording.
FROM busybox:1.37
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /caulk /caulk-agent-linux-* /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["caulk"]
