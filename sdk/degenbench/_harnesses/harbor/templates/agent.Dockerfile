COPY bridge.py /usr/local/lib/degenbench-bridge.py
ENV DEGENBENCH_INPUT=/workspace/input DEGENBENCH_OUTPUT=/workspace/output \
    DEGENBENCH_LOGS=/workspace/logs BASH_ENV=/run/degenbench.sh LANG=C.UTF-8
WORKDIR /workspace
ENTRYPOINT ["{{python}}", "-I", "/usr/local/lib/degenbench-bridge.py"]
ADD public.tar.gz /public/
