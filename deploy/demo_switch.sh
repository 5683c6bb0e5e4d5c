#!/usr/bin/env bash
# A real Open vSwitch with one polling worker, for trying the exporter where there is no dataplane.
# It runs as the caller in build/demo/, touches no network, and ends by itself after ten minutes.
#
#   start     Starts it with some thousand packets a second, and writes build/demo/exporter.yaml.
#   overload  Makes it look each packet up in the connection tracker 20,000 times.
#   stop      Ends it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=deploy/packages.sh
source "$root/deploy/packages.sh"
demo=$root/build/demo
export OVS_RUNDIR=$demo OVS_DBDIR=$demo OVS_LOGDIR=$demo OVS_SYSCONFDIR=$demo PATH=$PATH:/usr/sbin

stop() {
  local program
  for program in ovs-vswitchd ovsdb-server; do
    [[ ! -e $demo/$program.pid ]] || ovs-appctl --timeout=10 -t "$program" exit 2>/dev/null || true
  done
  rm -rf "$demo"
}

in_background() { timeout 600 "$@" --pidfile --log-file </dev/null &>/dev/null & }

# It ends when the switch does.
feed() {
  local packets=() socket=("$demo"/ovs-vswitchd.*.ctl)
  while ((${#packets[@]} < 90)); do
    packets+=("eth(src=50:54:00:00:00:01,dst=50:54:00:00:00:02),eth_type(0x0800),\
ipv4(src=10.0.0.1,dst=10.0.0.2,proto=17,tos=0,ttl=64,frag=no),udp(src=9,dst=9)")
  done
  while ovs-appctl -t "${socket[0]}" netdev-dummy/receive in "${packets[@]}"; do sleep 0.05; done
}

start() {
  install_packages openvswitch-switch
  stop
  mkdir -p "$demo"
  ovsdb-tool create "$demo/conf.db" /usr/share/openvswitch/vswitch.ovsschema
  in_background ovsdb-server --remote=punix:db.sock
  ovs-vsctl --retry --timeout=30 --no-wait init
  in_background ovs-vswitchd --enable-dummy=override --disable-system --disable-system-route
  ovs-vsctl --timeout=30 add-br demo -- set bridge demo datapath_type=dummy fail_mode=secure \
    -- add-port demo in -- set interface in type=dummy-pmd \
    -- add-port demo out -- set interface out type=dummy
  ovs-ofctl add-flow demo actions=output:out
  feed </dev/null &>/dev/null &
  cat >"$demo/exporter.yaml" <<EOF
window: 2s
targets:
  switch:
    threads: {pidfile: ovs-vswitchd.pid, thread: "pmd-c.*"}
    packets: {ovs: {socket: "ovs-vswitchd.*.ctl"}}
    bundles: [worker-load]
EOF
}

# One rule has room for only so many actions, so the first table passes each packet to the second
# several times.
overload() {
  ovs-ofctl add-flow demo "table=1,ip,actions=$(printf 'ct(zone=%d),' {1..1000})ct"
  ovs-ofctl add-flow demo "priority=40000,ip,actions=$(printf 'ct(table=1,zone=%d),' {1..20})output:out"
}

case ${1-} in
  start | overload | stop) "$1" ;;
  *) echo "usage: $0 start|overload|stop" >&2 && exit 1 ;;
esac
