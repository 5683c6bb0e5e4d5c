# yaml-language-server: $schema=../schema/exporter.json
# Counts each pod of a node, as pods.enabled does in the Helm chart. If the exporter runs in a
# container, mount the node's /sys, /var/log/pods and /var/log/containers below /host, and add
# --path.sysfs /host/sys --path.rootfs /host.
targets:
  pods:
    cgroups:
      - "kube*/**/*pod[0-9a-f]*"   # To count each container instead, add /* at the end.
      # Containers are here if the kubelet uses systemd's cgroups, and the runtime does not.
      - "system.slice/kubepods*:*"
      - "system.slice/*.service/kubepods*:*"
    # Add syscalls if it is worth about 200 ns on each system call of the node.
    bundles: [cpu-time, cpu-neighbours, inst-and-clock, last-level-cache, scheduler, page-faults]
