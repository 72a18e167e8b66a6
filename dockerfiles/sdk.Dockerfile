# For building jobs: a compiler, CMake, and Iskra with the libraries that it links. build-images
# makes the context from an installation, so BASE must be the system that compiled it.
ARG BASE=docker.io/library/debian:bookworm-slim
FROM ${BASE}
RUN apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      ca-certificates cmake g++ make ninja-build pkg-config protobuf-compiler libbz2-dev \
      libabsl-dev libcpprest-dev libfmt-dev libisal-dev liblz4-dev libprotobuf-dev \
      libsimdjson-dev libssl-dev libxxhash-dev libyaml-cpp-dev libzstd-dev \
      prometheus-cpp-dev zlib1g-dev && \
    rm -rf /var/lib/apt/lists/*
COPY usr/local /usr/local
ENV CMAKE_BUILD_TYPE=Release
WORKDIR /src
