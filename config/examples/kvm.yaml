# yaml-language-server: $schema=../schema/exporter.json
# Counts each libvirt guest as a whole, and each of its vCPUs separately.
targets:
  guests:
    cgroups: ["machine.slice/machine-*.scope", "machine/*.libvirt-*"]
    bundles: [inst-and-clock, scheduler]
  vcpus:
    threads:
      cmdline: '.* -name guest=(?P<vm>[^,]+?)(,| -).*'
      thread: 'CPU (?P<vcpu>\d+)/KVM'
    bundles: [inst-and-clock, scheduler]
