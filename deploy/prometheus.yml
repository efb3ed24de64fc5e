rule_files:
  - alerts.yml

# One exporter for each subnet. The label tells them apart.
scrape_configs:
  - job_name: infiniband
    scrape_interval: 30s
    scrape_timeout: 25s # a large subnet has millions of series
    static_configs:
      - targets: ["ib-mgmt-1.example.com:9315"]
        labels: {subnet: compute}
      - targets: ["ib-mgmt-2.example.com:9315"]
        labels: {subnet: storage}
