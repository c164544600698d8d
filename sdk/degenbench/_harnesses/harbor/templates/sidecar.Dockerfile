ENV AGENT_HAS_NETWORK={{network}}
ENTRYPOINT ["/opt/degenbench/bin/python", "-I", "-m", "degenbench._harnesses.harbor.sidecar"]
