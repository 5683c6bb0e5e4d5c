#!/usr/bin/env bash
# The README's first commands on a bare Debian 13, whose compiler and libraries no other test meets.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
install_packages curl git openssl
tests/deploy/base.sh trixie

root=$work/root
mkdir -p "$root/src/build" && tar -xf build/trixie.tar -C "$root"
cp /etc/{hosts,resolv.conf} "$root/etc"
git ls-files -z --cached --others --exclude-standard | tar --null -T - -c | tar -x -C "$root/src"
# Without optimisation it builds in half the time.
echo "CMAKE_CXX_FLAGS_RELEASE:STRING=-DNDEBUG" >"$root/src/build/CMakeCache.txt"
(in_root "$root" /src/deploy/quickstart.sh --version) &>"$work/build.log" || fail "$(tail -30 "$work/build.log")"
expect_status ok in_root "$root" /src/deploy/quickstart.sh
(in_root "$root" curl -fsS -o /dev/null "localhost:$port/")
(in_root "$root" /src/build/pmu_exporter doctor) >"$work/doctor"
grep -q scheduler "$work/doctor" || fail "$(<"$work/doctor")"

openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout "$root/key" -out "$root/crt" 2>/dev/null
echo "tls_server_config: {cert_file: crt, key_file: key}" >"$root/web.yml"
port=$(free_port)
in_root "$root" /src/build/pmu_exporter --web.config.file /web.yml --web.listen-address "localhost:$port" 2>/dev/null &
servers+=($!)
eventually curl -fsS --cacert "$root/crt" "https://localhost:$port/metrics"
