# The bot, a worker and PostgreSQL on one host. Settings go in .env beside this file: see docs/operations.md.
name: nissl

x-home: &home home:/var/lib/nissl

# At its own path, so that people name it as they know it.
x-data: &data
  type: bind
  source: ${NISSL_DATA_ROOTS:?Set it in .env to the one folder that holds the data}
  target: ${NISSL_DATA_ROOTS:?}
  read_only: true
  bind:
    create_host_path: false

x-environment: &environment
  NISSL_HOME: /var/lib/nissl
  NISSL_DATA_ROOTS: ${NISSL_DATA_ROOTS:?}
  NISSL_DATABASE_URL: postgresql://nissl@database/nissl
  PGPASSWORD: ${POSTGRES_PASSWORD:?}

# Only the bot talks to Slack. Without the tokens, the health check expects no connection.
x-no-slack: &no-slack
  SLACK_BOT_TOKEN: ""
  SLACK_APP_TOKEN: ""

x-nissl: &nissl
  build:
    context: ..
    target: ${BUILD_TARGET:-cpu}
  env_file: .env
  environment: *environment
  volumes: [*home, *data]
  depends_on:
    database:
      condition: service_healthy
  restart: unless-stopped
  init: true
  logging:
    driver: local
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges=true
    # Bubblewrap makes user namespaces, mounts in them, and mounts a /proc. Each default forbids one of these.
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: nissl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env to a long random word}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, since the server that only creates the database listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nissl]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  bot:
    <<: *nissl
    command: serve

  worker:
    <<: *nissl
    command: worker
    environment:
      <<: [*environment, *no-slack]

  # The other two preview its plans, so they need torch as well: set BUILD_TARGET=cuda.
  gpu-worker:
    <<: *nissl
    profiles: [gpu]
    build:
      context: ..
      target: cuda
    command: worker
    environment:
      <<: [*environment, *no-slack]
      NISSL_QUEUES: gpu
    volumes:
      - *home
      - *data
      # NVIDIA's toolkit covers a part of /proc. The kernel then allows a new /proc only if a whole one is
      # mounted somewhere. Under /root it is out of the reach of Nissl's user.
      - /proc:/root/proc
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  database:
  home:
