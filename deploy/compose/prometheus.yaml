global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [rules.yaml]
scrape_configs:
  - job_name: pmu
    static_configs: [{targets: ["exporter:10180"]}]
