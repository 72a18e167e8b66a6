# The default image of Python jobs. build-images makes the context: that of full.Dockerfile, Python
# with its standard library, and the package.
FROM scratch
COPY . /
ENV PATH=/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8
USER 65532:65532
WORKDIR /tmp
CMD ["iskra", "--help"]
