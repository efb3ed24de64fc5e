# Each alert has one evaluation in which it fires, and one in which it does not.
rule_files: [../../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: NotSwept
    interval: 1m
    input_series:
      - {series: 'infiniband_sweep_age_seconds{subnet="s"}', values: 10+0x30 60+60x30}
    alert_rule_test:
      - {alertname: InfinibandNotSwept, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandNotSwept
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical, subnet: s}
            exp_annotations: {summary: "Subnet s has no fresh counters"}

  - name: NotSwept
    interval: 1m
    input_series:
      - {series: 'up{subnet="s",job="infiniband"}', values: 1+0x30 0+0x170}
    alert_rule_test:
      - {alertname: InfinibandNotSwept, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandNotSwept
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical, subnet: s, job: infiniband}
            exp_annotations: {summary: "Subnet s has no fresh counters"}

  - name: NotScraped
    interval: 1m
    input_series:
      - {series: 'up{job="infiniband"}', values: 1x30}
    alert_rule_test:
      - {alertname: InfinibandNotScraped, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandNotScraped
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical, job: infiniband}
            exp_annotations: {summary: "Prometheus has no target in the job infiniband"}

  - name: DiscoveryIncomplete
    interval: 1m
    input_series:
      - {series: 'infiniband_look_complete{subnet="s"}', values: 1+0x30 0+0x170}
    alert_rule_test:
      - {alertname: InfinibandDiscoveryIncomplete, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandDiscoveryIncomplete
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, subnet: s}
            exp_annotations: {summary: "Part of subnet s cannot be discovered"}

  - name: DevicesNotRead
    interval: 1m
    input_series:
      - {series: 'infiniband_devices_unanswered{subnet="s"}', values: 0+0x30 3+0x170}
    alert_rule_test:
      - {alertname: InfinibandDevicesNotRead, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandDevicesNotRead
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, subnet: s}
            exp_annotations: {summary: "The temperatures and bit errors of some devices in subnet s are not known"}

  - name: DevicesNotRead
    interval: 1m
    input_series:
      - {series: 'infiniband_devices_interval_seconds{subnet="s"}', values: 300x90}
      - {series: 'infiniband_devices_timestamp_seconds{subnet="s"}', values: 0+60x30 1800x60}
      - {series: 'infiniband_devices_interval_seconds{subnet="off"}', values: 0x90}
    alert_rule_test:
      - {alertname: InfinibandDevicesNotRead, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandDevicesNotRead
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, subnet: s}
            exp_annotations: {summary: "The temperatures and bit errors of some devices in subnet s are not known"}

  - name: SwitchLost
    interval: 1m
    input_series:
      - {series: 'infiniband_node_info{guid="0x1",node="leaf",type="switch"}', values: 1x200}
      - {series: 'infiniband_node_lost{guid="0x1",node="leaf"}', values: 0+0x30 1+0x170}
    alert_rule_test:
      - {alertname: InfinibandSwitchLost, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandSwitchLost
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical, guid: "0x1", node: leaf}
            exp_annotations: {summary: "Switch leaf has left the subnet"}

  - name: NodeLost
    interval: 1m
    input_series:
      - {series: 'infiniband_node_info{guid="0x1",node="oak mlx5_0",type="ca",host="oak"}', values: 1x200}
      - {series: 'infiniband_node_lost{guid="0x1",node="oak mlx5_0"}', values: 0x20 1x3 0x5 1x40}
    alert_rule_test:
      - {alertname: InfinibandNodeLost, eval_time: 24m, exp_alerts: []}
      - alertname: InfinibandNodeLost
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", node: oak mlx5_0, host: oak}
            exp_annotations: {summary: "oak mlx5_0 has left the subnet"}

  - name: LinkDown
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_state{guid="0x1",port="1"}', values: 4+0x30 1+0x170}
      - {series: 'infiniband_port_info{guid="0x1",port="2",node="leaf",peer="oak",peer_guid="0x3"}', values: 1x200}
      - {series: 'infiniband_port_state{guid="0x1",port="2"}', values: 1x200}
      - {series: 'infiniband_node_lost{guid="0x3"}', values: 1x200}
    alert_rule_test:
      - {alertname: InfinibandLinkDown, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandLinkDown
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine, peer_guid: "0x2"}
            exp_annotations: {summary: "The link from leaf port 1 to spine is down"}

  - name: LinkNotActive
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_state{guid="0x1",port="1"}', values: 4+0x30 2+0x170}
    alert_rule_test:
      - {alertname: InfinibandLinkNotActive, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandLinkNotActive
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "leaf port 1 has a link that the subnet manager has not made active"}

  - name: FewerPorts
    interval: 1m
    input_series:
      - {series: 'infiniband_sweep_ports{subnet="s"}', values: 62+0x30 46+0x170}
    alert_rule_test:
      - {alertname: InfinibandFewerPorts, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandFewerPorts
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, subnet: s}
            exp_annotations: {summary: "Subnet s has fewer cabled ports than it had in the last day"}

  - name: NodeUnanswered
    interval: 1m
    input_series:
      - {series: 'infiniband_node_unanswered{guid="0x1",node="leaf"}', values: 0+0x30 1+0x170}
    alert_rule_test:
      - {alertname: InfinibandNodeUnanswered, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandNodeUnanswered
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", node: leaf}
            exp_annotations: {summary: "leaf is in the subnet, but its counters cannot be read"}

  - name: PeerUnknown
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf"}', values: 1x200}
      - {series: 'infiniband_port_state{guid="0x1",port="1"}', values: 1+0x30 2+0x170}
    alert_rule_test:
      - {alertname: InfinibandPeerUnknown, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandPeerUnknown
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf}
            exp_annotations: {summary: "leaf port 1 has a link to a node that does not answer"}

  - name: SymbolErrors
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_symbol_errors_total{guid="0x1",port="1"}', values: 500x30 500+50x60}
    alert_rule_test:
      - {alertname: InfinibandSymbolErrors, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandSymbolErrors
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "leaf port 1 has symbol errors on its link from spine"}

  - name: ReceiveErrors
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_receive_errors_total{guid="0x1",port="1"}', values: 500x30 500+50x60}
    alert_rule_test:
      - {alertname: InfinibandReceiveErrors, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandReceiveErrors
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "leaf port 1 receives damaged packets from spine"}

  - name: Discards
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_transmit_discards_total{guid="0x1",port="1"}', values: 0x19 500x10 500+50x60}
      - {series: 'infiniband_port_flaps_total{guid="0x1",port="1"}', values: 0x19 1x70}
    alert_rule_test:
      - {alertname: InfinibandDiscards, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandDiscards
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "leaf port 1 discards packets for spine"}

  - name: BitErrors
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_bit_error_alarm{guid="0x1",port="1"}', values: _x30 1x40}
    alert_rule_test:
      - {alertname: InfinibandBitErrors, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandBitErrors
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "The bit error rate at leaf port 1, from spine, is above the limit for a warning"}

  - name: BitErrorsHigh
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_bit_error_alarm{guid="0x1",port="1"}', values: 1+0x30 2+0x170}
    alert_rule_test:
      - {alertname: InfinibandBitErrorsHigh, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandBitErrorsHigh
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "The bit error rate at leaf port 1, from spine, is above the limit for an error"}

  - name: LinkFlapping
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_flaps_total{guid="0x1",port="1"}', values: 0x10 1x20 1+1x40}
    alert_rule_test:
      - {alertname: InfinibandLinkFlapping, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandLinkFlapping
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "The link from leaf port 1 to spine keeps going down"}

  - name: LinkDegraded
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_degraded{guid="0x1",port="1"}', values: 0+0x30 1+0x170}
    alert_rule_test:
      - {alertname: InfinibandLinkDegraded, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandLinkDegraded
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine, link: 1xHDR}
            exp_annotations: {summary: "The link from leaf port 1 to spine runs at only 1xHDR"}

  - name: CounterStuck
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_stuck{guid="0x1",port="1",counter="symbol_errors"}', values: _x30 1x90}
    alert_rule_test:
      - {alertname: InfinibandCounterStuck, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandCounterStuck
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: info, guid: "0x1", port: "1", node: leaf, counter: symbol_errors}
            exp_annotations: {summary: "leaf port 1 counts no more symbol_errors until that is cleared"}

  - name: Warm
    interval: 1m
    input_series:
      - {series: 'infiniband_node_info{guid="0x1",node="leaf",type="switch"}', values: 1x200}
      - {series: 'infiniband_device_temperature_celsius{guid="0x1"}', values: 40+0x30 41+0x170}
      - {series: 'infiniband_device_temperature_limit_celsius{guid="0x1"}', values: 50x200}
    alert_rule_test:
      - {alertname: InfinibandWarm, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandWarm
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", node: leaf}
            exp_annotations: {summary: "leaf is within 10 °C of its limit"}

  - name: Hot
    interval: 1m
    input_series:
      - {series: 'infiniband_node_info{guid="0x1",node="leaf",type="switch"}', values: 1x200}
      - {series: 'infiniband_device_temperature_celsius{guid="0x1"}', values: 104+0x30 105+0x170}
    alert_rule_test:
      - {alertname: InfinibandHot, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandHot
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical, guid: "0x1", node: leaf}
            exp_annotations: {summary: "leaf has reached its temperature limit"}

  - name: FanSlow
    interval: 1m
    input_series:
      - {series: 'infiniband_node_info{guid="0x1",node="leaf",type="switch"}', values: 1x200}
      - {series: 'infiniband_device_fan_slow{guid="0x1",fan="2"}', values: 0+0x30 1+0x170}
    alert_rule_test:
      - {alertname: InfinibandFanSlow, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandFanSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", node: leaf, fan: "2"}
            exp_annotations: {summary: "Fan 2 of leaf has stopped or is too slow"}

  - name: ModuleAlarm
    interval: 1m
    input_series:
      - {series: 'infiniband_port_info{guid="0x1",port="1",node="leaf",peer="spine",peer_guid="0x2",link="1xHDR"}', values: 1x200}
      - {series: 'infiniband_port_module_alarms{guid="0x1",port="1"}', values: _x30 1x40}
    alert_rule_test:
      - {alertname: InfinibandModuleAlarm, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandModuleAlarm
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: "The module in leaf port 1 has light, heat or voltage beyond its limits"}
