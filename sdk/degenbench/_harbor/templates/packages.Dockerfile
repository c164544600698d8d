RUN set -- {{packages}}; \
    dpkg --status "$@" >/dev/null 2>&1 || { apt-get update \
    && apt-get install --yes --no-install-recommends "$@" && rm -rf /var/lib/apt/lists/*; }
