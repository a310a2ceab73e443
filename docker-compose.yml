# Needs OMAWEB_SECRET_KEY and POSTGRES_PASSWORD in a .env file beside it. See docs/deployment.md.
name: omaweb

x-omaweb: &omaweb
  build: .
  init: true
  restart: unless-stopped
  # Longer than OMAWEB_GRACE_SECONDS, so that a worker can hand its runs back.
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    OMAWEB_DATA_DIR: /data
    OMAWEB_DATABASE_URL: postgresql://omaweb@postgres:5432/omaweb
    OMAWEB_REDIS_URL: redis://redis:6379/0
    OMAWEB_SECRET_KEY: ${OMAWEB_SECRET_KEY:?Set OMAWEB_SECRET_KEY in .env}
    OMAWEB_PUBLIC_URL: ${OMAWEB_PUBLIC_URL:-http://localhost:8000}
    # Apart from the URL, so that any character may be in it.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  volumes:
    - workspaces:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *omaweb
    command: [omaweb, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      # Not through a proxy, which Docker may have put in the environment.
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8000/healthz')
      interval: 10s
      start_period: 60s

  worker:
    <<: *omaweb
    command: [omaweb, worker]
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD, omaweb, worker-health]
      interval: 30s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    # Docker's 10 s may cut its last checkpoint short.
    stop_grace_period: 90s
    environment:
      POSTGRES_USER: omaweb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      # From version 18 the image wants /var/lib/postgresql instead.
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, omaweb]
      interval: 5s
      start_period: 30s

  # Holds only hints, so it needs no volume.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, ""]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

volumes:
  database:
  workspaces:
