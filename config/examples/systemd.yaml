# yaml-language-server: $schema=../schema/exporter.json
# Each systemd service, and one server with all of its children. The second target needs BPF: see
# the drop-in bpf.conf.
targets:
  services:
    cgroups: ["system.slice/**/*.service", "!**/getty@*"]
    bundles: [inst-and-clock, scheduler, page-faults]
  database:
    processes: {process: postgres}
    labels: {team: storage}
    bundles: [inst-and-clock, page-faults]
