# shellcheck shell=bash
# Sourced by the tests of deploy/. They run as root from the top of the tree, after tests/run.sh.
source deploy/packages.sh

work=$(mktemp -d)
chmod 755 "$work"
servers=()
clean_up() {
  ((${#servers[@]} == 0)) || kill -KILL "${servers[@]}" 2>/dev/null || true
  wait 2>/dev/null
  rm -rf "$work"
}
trap clean_up EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

eventually() {
  local try
  for try in {1..300}; do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  fail "after $try tries: $*"
}

free_port() {
  local port
  while port=$((20000 + RANDOM % 10000)) && (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
  echo "$port"
}

# in_root ROOT COMMAND...: becomes the command, which runs there with /proc and /sys.
in_root() {
  local root=$1
  shift
  mkdir -p "$root"/{proc,sys}
  exec unshare --mount sh -c "mount --rbind /proc $root/proc && mount --rbind /sys $root/sys && exec chroot $root \"\$@\"" - "$@"
}

# expect_status STATUS COMMAND...: the command serves, and its scheduler bundle has that status.
# Leaves it running on $port, with its log in $work/log.
expect_status() {
  local status=$1
  shift
  port=$(free_port)
  "$@" --web.listen-address "127.0.0.1:$port" --control.socket "" 2>"$work/log" &
  servers+=($!)
  eventually curl -fsS -o "$work/metrics" "http://127.0.0.1:$port/metrics"
  grep -q "bundle=\"scheduler\",status=\"$status\"" "$work/metrics" || fail "not $status: $*: $(<"$work/log")"
}
