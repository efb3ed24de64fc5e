groups:
  - name: infiniband
    rules:
      - alert: InfinibandNotSwept
        expr: infiniband_sweep_age_seconds > 300 or up{job="infiniband"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Subnet {{ $labels.subnet }} has no fresh counters"

      - alert: InfinibandNotScraped
        expr: absent(up{job="infiniband"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus has no target in the job infiniband"

      - alert: InfinibandDiscoveryIncomplete
        expr: infiniband_look_complete == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Part of subnet {{ $labels.subnet }} cannot be discovered"

      - alert: InfinibandDevicesNotRead
        expr: |
          infiniband_devices_unanswered > 0
            or (infiniband_devices_interval_seconds > 0)
              unless (time() - infiniband_devices_timestamp_seconds < 3 * infiniband_devices_interval_seconds)
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The temperatures and bit errors of some devices in subnet {{ $labels.subnet }} are not known"

      - alert: InfinibandSwitchLost
        expr: |
          (infiniband_node_lost == 1)
            and on (instance, guid) infiniband_node_info{type="switch"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Switch {{ $labels.node }} has left the subnet"

      - alert: InfinibandNodeLost
        expr: |
          (infiniband_node_lost == 1)
            * on (instance, guid) group_left (host) infiniband_node_info{type!="switch"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has left the subnet"

      # A link to a node that has left the subnet is covered by the alert for that node.
      - alert: InfinibandLinkDown
        expr: |
          (infiniband_port_state == 1)
            * on (instance, guid, port) group_left (node, peer, peer_guid) infiniband_port_info
            unless on (instance, guid) (infiniband_node_lost == 1)
            unless on (instance, peer_guid) label_replace(infiniband_node_lost == 1, "peer_guid", "$1", "guid", "(.*)")
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.node }} port {{ $labels.port }} to {{ $labels.peer }} is down"

      - alert: InfinibandLinkNotActive
        expr: |
          (infiniband_port_state > 1 < 4)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} has a link that the subnet manager has not made active"

      # An exporter that is restarted knows nothing of what was lost before.
      - alert: InfinibandFewerPorts
        expr: infiniband_sweep_ports < max_over_time(infiniband_sweep_ports[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Subnet {{ $labels.subnet }} has fewer cabled ports than it had in the last day"

      - alert: InfinibandNodeUnanswered
        expr: infiniband_node_unanswered == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is in the subnet, but its counters cannot be read"

      # A node that has been silent since the exporter started has no series of its own.
      - alert: InfinibandPeerUnknown
        expr: |
          (infiniband_port_state > 1)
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

      - alert: InfinibandReceiveErrors
        expr: |
          (increase(infiniband_port_receive_errors_total[1h]) > 10)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} receives damaged packets from {{ $labels.peer }}"

      # A port discards what is sent to it while its link is down, as in every reboot.
      - alert: InfinibandDiscards
        expr: |
          (increase(infiniband_port_transmit_discards_total[15m]) > 100
            unless increase(infiniband_port_flaps_total[20m]) > 0
            unless min_over_time(infiniband_port_state[20m]) < 4)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} discards packets for {{ $labels.peer }}"

      - alert: InfinibandBitErrors
        expr: |
          (infiniband_port_bit_error_alarm == 1)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        labels: {severity: warning}
        annotations:
          summary: "The bit error rate at {{ $labels.node }} port {{ $labels.port }}, from {{ $labels.peer }}, is above the limit for a warning"

      - alert: InfinibandBitErrorsHigh
        expr: |
          (infiniband_port_bit_error_alarm == 2)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        labels: {severity: critical}
        annotations:
          summary: "The bit error rate at {{ $labels.node }} port {{ $labels.port }}, from {{ $labels.peer }}, is above the limit for an error"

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

      # A sensor that has no limit of its own is held to 105 °C.
      - alert: InfinibandWarm
        expr: |
          (infiniband_device_temperature_celsius + 10
            > (infiniband_device_temperature_limit_celsius or infiniband_device_temperature_celsius * 0 + 105))
            * on (instance, guid) group_left (node) infiniband_node_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is within 10 °C of its limit"

      - alert: InfinibandHot
        expr: |
          (infiniband_device_temperature_celsius
            >= (infiniband_device_temperature_limit_celsius or infiniband_device_temperature_celsius * 0 + 105))
            * on (instance, guid) group_left (node) infiniband_node_info
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} has reached its temperature limit"

      - alert: InfinibandFanSlow
        expr: |
          (infiniband_device_fan_slow == 1)
            * on (instance, guid) group_left (node) infiniband_node_info
        labels: {severity: warning}
        annotations:
          summary: "Fan {{ $labels.fan }} of {{ $labels.node }} has stopped or is too slow"

      - alert: InfinibandModuleAlarm
        expr: |
          (infiniband_port_module_alarms > 0)
            * on (instance, guid, port) group_left (node, peer) infiniband_port_info
        labels: {severity: warning}
        annotations:
          summary: "The module in {{ $labels.node }} port {{ $labels.port }} has light, heat or voltage beyond its limits"
