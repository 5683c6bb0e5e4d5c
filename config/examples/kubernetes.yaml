# yaml-language-server: $schema=../schema/exporter.json
# Each pod of a node, as the chart's pods.enabled has it. In a container, mount the node's /sys,
# /var/log/pods and /var/log/containers below /host, and add --path.sysfs /host/sys --path.rootfs /host.
targets:
  pods:
    cgroups: "kube*/**/*pod[0-9a-f]*"   # For each container instead, add /* at the end.
    bundles: [inst-and-clock, cache-hierarchy, scheduler]
