services:
  main:
    network_mode: none
    privileged: {{privileged}}
    stop_grace_period: 0s
