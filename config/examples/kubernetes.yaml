# yaml-language-server: $schema=../schema/exporter.json
# Counts each pod of a node, as pods.enabled does in the Helm chart. If the exporter runs in a
# container, mount the node's /sys, /var/log/pods and /var/log/containers below /host, and add
# --path.sysfs /host/sys --path.rootfs /host.
targets:
  pods:
    cgroups: "kube*/**/*pod[0-9a-f]*"   # To count each container instead, add /* at the end.
    bundles: [inst-and-clock, cache-hierarchy, scheduler]
