service:
  storage.path: /state/chunks
  http_server: on
pipeline:
  inputs:
    - name: tail
      tag: kube.*
      path: /var/log/containers/*.log
      exclude_path: /var/log/containers/fluent-bit-*
      multiline.parser: cri, docker
      read_from_head: on
      buffer_max_size: 8M
      db: /state/tail.db
      storage.type: filesystem
  filters:
    - name: kubernetes
      match: kube.*
      merge_log: on
      annotations: off
      buffer_size: 0
  outputs:
    - name: es
      match: kube.*
      host: ${SKIDWAY_HOST}
      port: 8000
      http_user: ${SKIDWAY_USER}
      http_passwd: ${SKIDWAY_PASSWORD}
      index: pods
      time_key_nanos: on
      compress: gzip
      buffer_size: false      # read the whole reply
      retry_limit: no_limits  # the default gives up after one retry
      storage.total_limit_size: 5G
