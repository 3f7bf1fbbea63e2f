# Build from the repository's root: docker build -f deploy/Dockerfile -t botyard .
FROM python:3.13-slim-bookworm AS build
RUN python -m venv /opt/botyard
COPY . /src
RUN /opt/botyard/bin/pip install --no-cache-dir --constraint /src/constraints.txt "/src[codex]"

FROM python:3.13-slim-bookworm
# Agents see this image's /usr, so add the tools that yours need here.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates curl git procps ripgrep socat tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home botyard \
    && install --directory --owner botyard --group botyard --mode 0700 \
        /var/lib/botyard /srv/botyard /backups
COPY --from=build /opt/botyard /opt/botyard

ENV PATH=/opt/botyard/bin:$PATH \
    BOTYARD_HOME=/var/lib/botyard \
    BOTYARD_BIND=0.0.0.0:8000
USER botyard
WORKDIR /
VOLUME /var/lib/botyard
EXPOSE 8000
HEALTHCHECK --start-period=60s --interval=15s --timeout=5s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8000/healthz"]
ENTRYPOINT ["tini", "--", "botyard"]
CMD ["runbot"]
