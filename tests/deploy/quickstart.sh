#!/usr/bin/env bash
# quickstart.sh [CODENAME [USER]]: the README's two commands and the first guide, on a bare Debian.
# The default is Debian 13, whose compiler and libraries no other test meets. USER, root or guest,
# installs, builds and follows the guide. Both run the commands. The guest has sudo, and root has no use for it.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
codename=${1:-trixie}
builder=${2:-guest}
install_packages curl git iproute2 openssl
tests/deploy/base.sh "$codename"

root=$work/root
mkdir -p "$root/src/build" && tar -xf "build/$codename.tar" -C "$root"
cp /etc/{hosts,resolv.conf} "$root/etc"
git ls-files -z --cached --others --exclude-standard | tar --null -T - -c | tar -x -C "$root/src"
# Without optimisation it builds in half the time.
echo "CMAKE_CXX_FLAGS_RELEASE:STRING=-DNDEBUG" >"$root/src/build/CMakeCache.txt"
chroot "$root" useradd --create-home guest

# as USER COMMANDS: becomes a shell that runs them in the checkout, with a new login's environment.
as() {
  local path=/usr/bin:/bin
  [[ $1 != root ]] || path+=:/usr/sbin:/sbin
  in_root "$root" setpriv --reuid "$1" --regid "$1" --init-groups env -i -C /src PATH=$path bash -ec "$2"
}
quietly_as() { (as "$@") &>"$work/log" || fail "$2: $(tail -30 "$work/log")"; }

chroot "$root" chown -R "$builder" /src
if [[ $builder == guest ]]; then
  ! (as guest deploy/quickstart.sh) 2>"$work/advice" || fail "it installed packages without sudo"
  grep -q '^  apt-get update && apt-get install .* cmake ' "$work/advice" || fail "$(<"$work/advice")"
  quietly_as root "apt-get update && apt-get install -y sudo; echo 'guest ALL=NOPASSWD: ALL' >/etc/sudoers.d/guest"
fi
quietly_as "$builder" "deploy/quickstart.sh --version; deploy/demo_switch.sh start; deploy/demo_switch.sh stop"

# What follows uses the default port, so it gets a network of its own.
follow_readme() {
  local user=$1 commands server
  mapfile -t commands < <(awk '/^```/ { is_inside = /sh$/; next } is_inside { sub(/ *#.*/, ""); print }' README.md)
  ((${#commands[@]} == 2)) || fail "the README has ${#commands[@]} commands"
  chroot "$root" chown -R "$user" /src
  as "$user" "exec ${commands[0]}" &>"$work/served" &
  server=$!
  eventually curl -fsS localhost:10180/
  quietly_as "$user" "${commands[1]}"
  # Without a terminal, the quick start grants no capability, and says which one is missing.
  if [[ $user == root ]] || (($(</proc/sys/kernel/perf_event_paranoid) < 1)); then
    grep -q '^pmu_cpu_context_switches_total' "$work/log" || fail "nothing counts: $(<"$work/served")"
  else
    grep -q 'bundle="scheduler",status="permission"' "$work/log" || fail "$(<"$work/served")"
    quietly_as root "$(sed -n 's/^  sudo //p' "$work/served")"
  fi
  kill "$server" && wait "$server"
  [[ $user == "$builder" ]] || return 0
  quietly_as "$user" "tests/guides/follow.sh docs/guides/worker-load.md vpp dpdk ovs"
  grep '^\[' "$work/log"
}

serves_tls() {
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout "$root/key" -out "$root/crt" 2>/dev/null
  echo "tls_server_config: {cert_file: crt, key_file: key}" >"$root/web.yml"
  as root "exec build/pmu_exporter --web.config.file /web.yml" 2>/dev/null &
  eventually curl -fsS --cacert "$root/crt" https://localhost:10180/metrics
}

follow_as_both() {
  ip link set lo up
  trap 'jobs -p | xargs -r kill' EXIT
  follow_readme guest
  follow_readme root
  serves_tls
}

# The guide waits for fixed times, so it cannot run at CI's idle priority. Its switch spins, so it
# also waits until the tests that count real work have ended.
exec {lock}>build/counting.lock && flock "$lock"
export root work builder
export -f as quietly_as follow_readme serves_tls follow_as_both in_root eventually fail
chrt --other 0 unshare --net bash -euo pipefail -c follow_as_both
