# The executor's image with iskra-connector, for Parquet and object stores. build-images makes the
# context: that of the executor, the connector with Apache Arrow, and the certificate authorities.
FROM scratch
COPY . /
ENV PATH=/usr/local/bin:/usr/bin:/bin SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
WORKDIR /tmp
CMD ["iskra", "--help"]
