# The default image of drivers and executors. build-images makes the context: `iskra`, the launcher,
# the examples, a shell with a few tools, the shared libraries that they load, the time zones, and
# the public certificate authorities.
FROM scratch
COPY . /
ENV PATH=/usr/local/bin:/usr/bin:/bin
# For a user id that /etc/passwd lacks, such as OpenShift assigns.
ENV HOME=/tmp USER=iskra
USER 65532:65532
WORKDIR /tmp
CMD ["iskra", "--help"]
