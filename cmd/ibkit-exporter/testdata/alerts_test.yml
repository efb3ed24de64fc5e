rule_files: [../../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'infiniband_port_info{instance="a",guid="0x1",port="1",node="leaf",peer="spine",link="1xHDR"}', values: 1+0x70}
      - {series: 'infiniband_port_info{instance="a",guid="0x1",port="2",node="leaf",peer="host",link="4xHDR"}', values: 1+0x70}
      - {series: 'infiniband_port_symbol_errors_total{instance="a",guid="0x1",port="1"}', values: 0+10x70}
      - {series: 'infiniband_port_symbol_errors_total{instance="a",guid="0x1",port="2"}', values: 500+0x70}
      - {series: 'infiniband_port_degraded{instance="a",guid="0x1",port="1"}', values: 1+0x70}
      - {series: 'infiniband_port_degraded{instance="a",guid="0x1",port="2"}', values: 0+0x70}
      - {series: 'infiniband_port_info{instance="a",guid="0x1",port="3",node="leaf"}', values: 1+0x70}
      - {series: 'infiniband_port_info{instance="a",guid="0x1",port="4",node="leaf",peer_guid="0x2"}', values: 1+0x70}
      - {series: 'infiniband_port_peer_unanswered{instance="a",guid="0x1",port="3"}', values: 1+0x70}
      - {series: 'infiniband_port_peer_unanswered{instance="a",guid="0x1",port="4"}', values: 1+0x70}
    alert_rule_test:
      - eval_time: 1h
        alertname: InfinibandPeerUnknown
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, guid: "0x1", port: "3", node: leaf}
            exp_annotations: {summary: leaf port 3 has a link to a node that does not answer}
      - eval_time: 1h
        alertname: InfinibandSymbolErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, guid: "0x1", port: "1", node: leaf, peer: spine}
            exp_annotations: {summary: leaf port 1 has symbol errors on its link from spine}
      - eval_time: 1h
        alertname: InfinibandLinkDegraded
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, guid: "0x1", port: "1", node: leaf, peer: spine, link: 1xHDR}
            exp_annotations: {summary: The link from leaf port 1 to spine runs at only 1xHDR}
