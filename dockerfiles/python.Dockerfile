# The default image of Python jobs. build-images makes the context: that of full.Dockerfile, Python
# with its standard library and pip, and the package.
FROM scratch
COPY . /
# Without root, `pip install` writes to PYTHONUSERBASE, which Python reads under any user id.
ENV PATH=/usr/local/bin:/usr/bin:/bin:/opt/python/bin LANG=C.UTF-8 PYTHONUSERBASE=/opt/python
ENV PIP_NO_CACHE_DIR=1
# For a user id that /etc/passwd lacks, such as OpenShift assigns.
ENV HOME=/tmp USER=iskra
USER 65532:65532
WORKDIR /tmp
CMD ["iskra", "--help"]
