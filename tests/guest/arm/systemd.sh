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

daemon() { echo "/proc/$(systemctl show -P MainPID pmu_exporter)"; }

[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 3 ]
mkdir -p /tmp/dpdk /run/user/1000/dpdk
systemctl start pmu_exporter
wget -q -O - http://127.0.0.1:10180/-/ready
expect '^pmu_cpu_instructions_total.* [1-9]'
[ "$(stat -c %u "$(daemon)")" != 0 ]
# It sees where a DPDK that is not root has its socket, but it cannot write there, or see a home.
ls -d "$(daemon)/root/tmp/dpdk" "$(daemon)/root/run/user/1000/dpdk"
if touch "$(daemon)/root/tmp/new" || [ -e "$(daemon)/root/home/ann" ]; then exit 1; fi
echo "window: 33s" >>/etc/pmu_exporter/exporter.yaml
systemctl reload pmu_exporter
expect '^pmu_window_seconds 33'
echo "windw: 1s" >>/etc/pmu_exporter/exporter.yaml
if systemctl reload pmu_exporter; then exit 1; fi
expect '^pmu_exporter_config_last_reload_successful 0'

# The tighter option, which needs the sysctl.
sed -i /windw/d /etc/pmu_exporter/exporter.yaml
cd /etc/systemd/system/pmu_exporter.service.d
cp /usr/share/pmu_exporter/perfmon-only.conf .
printf '[Service]\nAmbientCapabilities=CAP_DAC_OVERRIDE\nCapabilityBoundingSet=CAP_DAC_OVERRIDE\n' >override.conf
systemctl daemon-reload
systemctl restart pmu_exporter
# CAP_PERFMON is bit 38, and CAP_DAC_OVERRIDE bit 1.
grep 'CapEff:.0000004000000002' "$(daemon)/status"
expect 'bundle="inst-and-clock",status="permission"'
echo 2 >/proc/sys/kernel/perf_event_paranoid
expect '^pmu_cpu_instructions_total.* [1-9]'

# Without its drop-in BPF is refused. With that, the two capabilities suffice. CAP_BPF is bit 39.
cat >/etc/pmu_exporter/exporter.yaml <<END
targets:
  services: {cgroups: "system.slice/*.service", bundles: inst-and-clock}
  init: {processes: {pid: 1}, bundles: inst-and-clock}
END
systemctl reload pmu_exporter
expect '^pmu_cgroup_instructions_total.*test.service.* [1-9]'
expect 'target="init".*status="permission"'
grep 'method=events reason=.*CAP_BPF' /run/exporter.log
cp /usr/share/pmu_exporter/bpf.conf .
systemctl daemon-reload
systemctl restart pmu_exporter
grep 'CapEff:.000000c000000002' "$(daemon)/status"
expect '^pmu_process_instructions_total.* [1-9]'
expect '^pmu_cgroup_info.*unit="test.service"'
grep method=bpf /run/exporter.log
echo "guest: passed"
