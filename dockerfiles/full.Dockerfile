# The executor's image with iskra-connector, for Parquet and object stores. build-images makes the
# context: that of the executor, and the connector with Apache Arrow.
FROM scratch
COPY . /
ENV PATH=/usr/local/bin:/usr/bin:/bin
# For a user id that /etc/passwd lacks, such as OpenShift assigns.
ENV HOME=/tmp USER=iskra
USER 65532:65532
WORKDIR /tmp
CMD ["iskra", "--help"]
