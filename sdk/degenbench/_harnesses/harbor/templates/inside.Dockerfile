RUN install --mode=755 /usr/local/lib/degenbench-bridge.py /usr/local/bin/in-world
