RUN set -- {{packages}}; \
    dpkg --status "$@" >/dev/null 2>&1 || { apt-get update \
    && { apt-get install --simulate "$@" >/dev/null || { {{repositories}}; }; } \
    && apt-get install --yes --no-install-recommends "$@" && rm -rf /var/lib/apt/lists/*; } \
    || { echo "The base image must have or offer $*." >&2; exit 1; }
