# build-images makes the context: the operator, the shared libraries that it loads, and the time
# zones.
FROM scratch
COPY . /
USER 65532:65532
EXPOSE 8081
ENTRYPOINT ["/usr/local/bin/iskra-operator"]
