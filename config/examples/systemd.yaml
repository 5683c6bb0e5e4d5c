# yaml-language-server: $schema=../schema/exporter.json
# Counts each systemd service, and one server with all of its child processes. The waits of
# services and the second target need BPF, which the systemd drop-in bpf.conf allows.
targets:
  services:
    cgroups: ["system.slice/**/*.service", "!**/getty@*"]
    bundles: [cpu-time, cpu-neighbours, inst-and-clock, scheduler, page-faults]
  database:
    processes: {process: postgres}
    labels: {team: storage}
    bundles: [cpu-time, inst-and-clock, page-faults]
