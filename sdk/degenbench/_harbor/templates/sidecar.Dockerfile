ENTRYPOINT ["/opt/degenbench/bin/python", "-I", "-m", "degenbench._harbor.sidecar"]
