# yaml-language-server: $schema=../schema/exporter.json
# Counts each libvirt guest as a whole, and each of its vCPUs separately. What a vCPU waits is the
# guest's steal time. cpu-neighbours needs BPF, which the systemd drop-in bpf.conf allows.
targets:
  guests:
    cgroups:
      # A guest's resource partition is a slice under systemd, and otherwise a folder NAME.partition.
      - "*.slice/**/machine-*.scope"
      - "!user.slice"
      - "!system.slice"
      - "machine/**/*.libvirt-*"
      - "*.partition/**/*.libvirt-*"
    bundles: [cpu-time, cpu-neighbours, inst-and-clock, scheduler]
  vcpus:
    threads:
      cmdline: '.* -name guest=(?P<vm>[^,]+?)(,| -).*'
      thread: 'CPU (?P<vcpu>\d+)/KVM'
    bundles: [cpu-time, inst-and-clock, scheduler]
