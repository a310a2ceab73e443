FROM python:3.11-slim AS build
RUN python -m venv /opt/omaweb
COPY requirements/run.txt /source/requirements/
RUN /opt/omaweb/bin/pip install --no-cache-dir --require-hashes --no-deps -r /source/requirements/run.txt
COPY . /source
RUN /opt/omaweb/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim
# The base image has no bytecode and its user can write none, which would slow every tool that starts a process.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/* \
    && python -m compileall -q -x 'site-packages|lib2to3' /usr/local/lib/python3.11 \
    && useradd --uid 10001 --create-home omaweb \
    && install --directory --owner omaweb --mode 700 /data
COPY --from=build /opt/omaweb /opt/omaweb
ENV PATH=/opt/omaweb/bin:$PATH OMAWEB_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["omaweb", "serve", "--host", "0.0.0.0", "--port", "8000"]
