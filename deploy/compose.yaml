# Two nodes on PostgreSQL and Redis, behind a TLS proxy. Run ./make-env.sh first.
name: botyard

x-node: &node
  image: botyard:local
  pull_policy: never
  restart: unless-stopped
  # Above BOTYARD_DRAIN_SECONDS, so that running turns can finish.
  stop_grace_period: 45s
  environment:
    BOTYARD_DATABASE_URL: postgresql://botyard:${POSTGRES_PASSWORD:?run make-env.sh}@postgres/botyard
    BOTYARD_REDIS_URL: redis://:${REDIS_PASSWORD:?run make-env.sh}@redis:6379/0
    BOTYARD_SECRET_KEY: ${BOTYARD_SECRET_KEY:?run make-env.sh}
    BOTYARD_ENCRYPTION_KEYS: ${BOTYARD_ENCRYPTION_KEYS:?run make-env.sh}
    BOTYARD_METRICS_TOKEN: ${BOTYARD_METRICS_TOKEN:-}
    BOTYARD_PUBLIC_URL: https://${DOMAIN:?run make-env.sh}
    BOTYARD_ALLOWED_HOSTS: node1,node2
    # Both nodes have the same volumes, so they are one host, and either can run any session.
    BOTYARD_HOST_NAME: compose
    BOTYARD_DATA_DIR: /srv/botyard
  volumes:
    - home:/var/lib/botyard
    - workspaces:/srv/botyard
    - backups:/backups
  # bubblewrap needs no capability. It does make namespaces and mount its own /proc, which
  # Docker's three default profiles forbid.
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    - seccomp=unconfined
    - apparmor=${APPARMOR_PROFILE:-unconfined}
    - systempaths=unconfined
  pids_limit: 16384
  networks: [front, back]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  logging: &logging
    driver: local

services:
  node1:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile

  node2:
    <<: *node

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: botyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-env.sh}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server that initialises the volume does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, botyard]
      interval: 3s
      retries: 20
    networks: [back]
    logging: *logging

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make-env.sh}
    # It carries only hints, so it saves nothing. Its password stays off the command line.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass $$REDISCLI_AUTH
        save ""
        END
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
      retries: 20
    networks: [back]
    logging: *logging

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:?run make-env.sh}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    networks: [front]
    logging: *logging

networks:
  front:
  back:
    internal: true

volumes:
  backups:
  certificates:
  home:
  postgres:
  workspaces:
