#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process. The kernel's command line can set GTEST_FILTER.
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
chmod 1777 /tmp
ip link set lo up

guest_tests --gtest_color=no && echo "guest: passed"
poweroff -f
