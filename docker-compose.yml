# Start:          docker compose up
# The first key:  docker compose exec api cat /secrets/bootstrap.key
# More workers:   docker compose up --scale worker=3
name: lbfnn

x-lbfnn: &lbfnn
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["secrets:/secrets:ro"]
  depends_on:
    database: {condition: service_healthy}

x-settings: &settings
  LBFNN_DATABASE_URL: postgresql://lbfnn@database:5432/lbfnn
  LBFNN_DATABASE_PASSWORD_FILE: /secrets/database.password

services:
  # Runs once. It makes the database's password and the first key, unless they are supplied.
  secrets:
    build: .
    command: [secrets, /secrets]
    environment:
      LBFNN_DATABASE_PASSWORD: ${LBFNN_DATABASE_PASSWORD:-}
      LBFNN_BOOTSTRAP_KEY: ${LBFNN_BOOTSTRAP_KEY:-}
    volumes: ["secrets:/secrets"]
    network_mode: none
    healthcheck: {disable: true}

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: lbfnn
      POSTGRES_DB: lbfnn
      POSTGRES_PASSWORD_FILE: /secrets/database.password
    volumes: ["database:/var/lib/postgresql/data", "secrets:/secrets:ro"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=lbfnn]
      interval: 2s
      retries: 60
    depends_on:
      secrets: {condition: service_completed_successfully}

  api:
    <<: *lbfnn
    command: [serve, --no-worker]
    environment:
      <<: *settings
      LBFNN_BOOTSTRAP_KEY_FILE: /secrets/bootstrap.key
    ports: ["${LBFNN_PUBLISH:-127.0.0.1:8000}:8000"]

  worker:
    <<: *lbfnn
    command: [worker]
    environment: *settings
    # Niceness counts only within a container. This puts training behind serving across them.
    cpu_shares: 16
    healthcheck: {disable: true}

volumes:
  database:
  secrets:
