ENV LANG=C.UTF-8
ADD runtime.tar.gz /opt/degenbench/
# The import fails early if the compiled modules do not fit this image.
RUN {{python}} -m venv --without-pip /opt/degenbench \
    && /opt/degenbench/bin/python -c "import degenbench._harnesses.harbor.sidecar" \
    && mkdir --mode=700 /task /evidence
ADD task.tar.gz /task/
