USER root
ARG DEBIAN_FRONTEND=noninteractive
RUN command -v {{python}} || { apt-get update \
    && apt-get install --yes --no-install-recommends python3 && rm -rf /var/lib/apt/lists/*; }; \
    command -v {{python}} || { echo "The base image must have or offer {{python}}." >&2; exit 1; }
