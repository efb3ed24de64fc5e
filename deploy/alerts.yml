groups:
  - name: infiniband
    rules:
      - alert: InfinibandNotSwept
        expr: infiniband_sweep_age_seconds > 300 or up{job="infiniband"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Subnet {{ $labels.subnet }} has no fresh counters"

      - alert: InfinibandNodeUnanswered
        expr: infiniband_node_unanswered == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is in the subnet, but its counters cannot be read"

      # A node that has been silent since the exporter started has no series of its own.
      - alert: InfinibandPeerUnknown
        expr: |
          infiniband_port_peer_unanswered
            * on (instance, guid, port) group_left (node) infiniband_port_info{peer_guid=""}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} has a link to a node that does not answer"

      - alert: InfinibandSymbolErrors
        expr: |
          (increase(infiniband_port_symbol_errors_total[1h]) > 120)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} has symbol errors on its link from {{ $labels.peer }}"

      - alert: InfinibandLinkFlapping
        expr: |
          (increase(infiniband_port_flaps_total[1h]) > 3)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.node }} port {{ $labels.port }} to {{ $labels.peer }} keeps going down"

      - alert: InfinibandLinkDegraded
        expr: |
          (infiniband_port_degraded == 1)
            * on (instance, guid, port) group_left (node, peer, link) infiniband_port_info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.node }} port {{ $labels.port }} to {{ $labels.peer }} runs at only {{ $labels.link }}"

      - alert: InfinibandCounterStuck
        expr: |
          infiniband_port_stuck
            * on (instance, guid, port) group_left (node) infiniband_port_info
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} counts no more {{ $labels.counter }} until that is cleared"
