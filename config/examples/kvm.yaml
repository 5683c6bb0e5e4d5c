# yaml-language-server: $schema=../schema/exporter.json
# Each of libvirt's guests as a whole, and each of its vCPUs.
targets:
  guests:
    cgroups: ["machine.slice/machine-*.scope", "machine/*.libvirt-*"]
    bundles: [inst-and-clock, scheduler]
  vcpus:
    threads:
      cmdline: '.* -name guest=(?P<vm>[^,]+),.*'
      thread: 'CPU (?P<vcpu>\d+)/KVM'
    bundles: [inst-and-clock, scheduler]
