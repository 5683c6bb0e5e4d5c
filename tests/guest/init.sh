#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process. The kernel's command line can set GTEST_FILTER.
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
chmod 1777 /tmp
ip link set lo up

# Waking a kernel thread on another CPU is an interrupt, and tests would charge it to the daemon.
echo 3600 >/proc/sys/vm/stat_interval
for thread in $(pidof rcu_sched rcu_preempt); do taskset -p 1 "$thread"; done
# The soft-lockup watchdog preempts even real-time tasks every 4 s, and some tests count switches.
echo 0 >/proc/sys/kernel/soft_watchdog

guest_tests --gtest_color=no && echo "guest: passed"
poweroff -f
