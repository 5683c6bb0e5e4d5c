# yaml-language-server: $schema=../schema/exporter.json
# Counts each systemd service, and one server with all of its child processes. The second target
# needs BPF, which the systemd drop-in bpf.conf allows.
targets:
  services:
    cgroups: ["system.slice/**/*.service", "!**/getty@*"]
    bundles: [inst-and-clock, scheduler, page-faults]
  database:
    processes: {process: postgres}
    labels: {team: storage}
    bundles: [inst-and-clock, page-faults]
