# yaml-language-server: $schema=/usr/share/pmu_exporter/schema/exporter.json
# After a change, run: systemctl reload pmu_exporter
# /usr/share/doc/pmu_exporter/docs/configuration.md explains every key.
# There are examples in /usr/share/pmu_exporter/

bundle_dirs: [bundles]

targets:
  host:
    cpus: all
    # exclude_cpus: isolated
    bundles: [cpu-time, inst-and-clock, core-power, scheduler, page-faults]
    give_up: [core-power]
