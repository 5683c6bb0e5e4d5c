#!/bin/sh
# Runs in the guest as a unit, beside the shipped one, at Debian's paranoid level 3.
export PATH=/usr/bin:/bin
trap 'set +e; systemctl --no-pager status pmu_exporter; cat /run/exporter.log; poweroff -f' EXIT
set -e

expect() {
  for _ in $(seq 100); do
    if wget -q -O - http://127.0.0.1:10180/metrics | grep -Eq "$1"; then return; fi
    sleep 0.2
  done
  echo "guest: /metrics lacks $1"
  exit 1
}

[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 3 ]
systemctl start pmu_exporter
expect '^pmu_cpu_instructions_total.* [1-9]'
[ "$(stat -c %u "/proc/$(systemctl show -P MainPID pmu_exporter)")" != 0 ]
echo "window: 33s" >>/etc/pmu_exporter/exporter.yaml
systemctl reload pmu_exporter
expect '^pmu_window_seconds 33'
echo "windw: 1s" >>/etc/pmu_exporter/exporter.yaml
if systemctl reload pmu_exporter; then exit 1; fi
expect '^pmu_exporter_config_last_reload_successful 0'

# The tighter option, which needs the sysctl.
sed -i /windw/d /etc/pmu_exporter/exporter.yaml
cp /perfmon-only.conf /etc/systemd/system/pmu_exporter.service.d/
systemctl daemon-reload
systemctl restart pmu_exporter
expect 'bundle="inst-and-clock",status="permission"'
echo 2 >/proc/sys/kernel/perf_event_paranoid
expect '^pmu_cpu_instructions_total.* [1-9]'
echo "guest: passed"
