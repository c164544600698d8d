# The agent reaches the world through sockets in `channel`, whatever Harbor's network policy is.
services:
  main:
    stop_grace_period: 0s
    volumes:
      - workspace:/workspace
      - channel:/channel:ro
  world:
    build:
      context: ./world
    network_mode: none
    privileged: {{privileged}}
    stop_grace_period: 0s
    volumes:
      - workspace:/workspace
      - channel:/channel
volumes:
  workspace: {}
  channel: {}
