# Any base with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.13-slim
FROM ${BASE}

ENV PATH=/opt/lbfnn/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/lbfnn \
    LBFNN_DATA_DIR=/data \
    LBFNN_HOST=0.0.0.0

COPY . /opt/source
RUN python3 -m venv /opt/lbfnn \
    && pip install --no-cache-dir /opt/source \
    && useradd --uid 10001 --no-create-home lbfnn \
    && install -d -o lbfnn -g lbfnn -m 700 /data /secrets /var/cache/lbfnn

USER 10001
WORKDIR /data
# The kernels are compiled for this machine's processor. On another, they are compiled at start.
RUN python -c "from lbfnn.model import warm_up; warm_up(training=True)"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import os, urllib.request as web; web.urlopen('http://127.0.0.1:%s/readyz' % os.getenv('LBFNN_PORT', 8000))"]
ENTRYPOINT ["lbfnn"]
CMD ["serve"]
