#!/usr/bin/env bash
# Runs deploy/release.sh, and uses each kind of file that it makes. After tests/guest/arm/run.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
source tests/guest/arm/machine.sh
install_packages cpio curl git rpm
deploy/release.sh >/dev/null 2>"$work/release.log" || fail "$(tail -30 "$work/release.log")"
version=$(build/pmu_exporter --version | cut -d' ' -f2)
[[ $(cd dist && sha256sum --check SHA256SUMS | grep -c OK) == 6 ]] || fail "SHA256SUMS does not cover six files"

expect_counts() {
  expect_status ok in_root "$@"
  grep -Eq '^pmu_cpu_context_switches_total.* [1-9]' "$work/metrics" || fail "it counts nothing: $*"
}

tarball_in_an_empty_root() {
  local root=$work/empty
  tar -C "$work" -xf "dist/pmu_exporter-$version.linux-amd64.tar.gz"
  install -D -t "$root" "$work/pmu_exporter-$version.linux-amd64/pmu_exporter"
  expect_counts "$root" /pmu_exporter
  [[ $(cd "$root" && echo *) == "pmu_exporter proc sys" ]] || fail "the root is not empty"
  (in_root "$root" /pmu_exporter show event --cpu skylake-sp pfm:L2_RQSTS:MISS) | grep -q 'event=0x24' ||
    fail "pfm: events do not work"

  # A host name, on a host whose own glibc would ask modules that this program cannot load.
  mkdir "$root/etc"
  echo "hosts: myhostname resolve [!UNAVAIL=return] files dns" >"$root/etc/nsswitch.conf"
  echo "127.0.0.2 metrics.test" >"$root/etc/hosts"
  port=$(free_port)
  in_root "$root" /pmu_exporter --web.listen-address "metrics.test:$port" 2>/dev/null &
  servers+=($!)
  eventually curl -fsS "http://127.0.0.2:$port/metrics"
}

# The linker says which archives it took code from, and dpkg whose they are.
notices_cover_what_is_linked() {
  local notices=$work/pmu_exporter-$version.linux-amd64/NOTICES link archive package count=0
  link=$(ninja -C build -t commands pmu_exporter | tail -1)
  for archive in $(cd build && eval "${link/-o pmu_exporter/-o $work/linked -Wl,--trace}" 2>/dev/null | grep '^/.*\.a$' | sort -u); do
    archive=$(realpath -s "$archive")
    package=$(dpkg -S "/usr${archive#/usr}" | cut -d: -f1)
    grep -q "^======== $package [0-9]" "$notices" || fail "NOTICES lacks $package, for $archive"
    count=$((count + 1))
  done
  ((count > 10)) || fail "the linker named only $count archives"
  for package in civetweb libisal prometheus-cpp 'GNU LESSER GENERAL PUBLIC' 'Apache License'; do
    grep -q "$package" "$notices" || fail "NOTICES lacks $package"
  done
}

# dpkg fetches nothing, so beside the helpers for services the package has only the bare system.
deb_on() {
  local root=$work/$1
  tests/deploy/base.sh "$1"
  mkdir "$root" && tar -xf "build/$1.tar" -C "$root"
  cp "dist/pmu-exporter_${version}_amd64.deb" "$root/package.deb"
  (in_root "$root" dpkg -i /package.deb) >/dev/null
  [[ -L $root/etc/systemd/system/multi-user.target.wants/pmu_exporter.service ]] || fail "the unit is not enabled"
  grep -q ^pmu-exporter: "$root/etc/passwd" || fail "the unit's user is missing"
  echo "window: 33s" >>"$root/etc/pmu_exporter/exporter.yaml"
  (in_root "$root" dpkg -i /package.deb) >/dev/null
  expect_counts "$root" pmu_exporter --config.file /etc/pmu_exporter/exporter.yaml
  grep -q 'pmu_window_seconds 33' "$work/metrics" || fail "an upgrade lost an edit"
  ls "$root"/usr/share/{man/man1/pmu_exporter.1.gz,bash-completion/completions/pmu_exporter,doc/pmu_exporter/NOTICES} >/dev/null
  (in_root "$root" dpkg --purge pmu-exporter) >/dev/null
  [[ ! -e $root/etc/pmu_exporter ]] || fail "a purge left the configuration"
}

# The old package has that release's scripts and files in /etc, and needs no program for this.
deb_over_the_last_release() {
  local root=$work/upgraded old=$work/old-package
  mkdir -p "$root" "$old"/{DEBIAN,etc/pmu_exporter/bundles} && tar -xf build/bookworm.tar -C "$root"
  git archive b8d6944:deploy/debian | tar -x -C "$old/DEBIAN"
  cp -r "$old/DEBIAN/etc" "$old" && rm -r "$old/DEBIAN/etc" && chmod -R go-w "$old"
  sed -i 's/@VERSION@/0.2.0/; s/@ARCHITECTURE@/amd64/; s/@SIZE@/1/' "$old/DEBIAN/control"
  dpkg-deb --build "$old" "$root/old.deb" >/dev/null
  cp "dist/pmu-exporter_${version}_amd64.deb" "$root/package.deb"
  (in_root "$root" dpkg -i /old.deb) &>/dev/null
  echo "window: 33s" >>"$root/etc/pmu_exporter/exporter.yaml"
  echo "# edited" >>"$root/etc/default/pmu_exporter"
  (in_root "$root" dpkg -i /package.deb) </dev/null &>"$work/log" || fail "the upgrade stopped: $(<"$work/log")"
  expect_counts "$root" pmu_exporter --config.file /etc/pmu_exporter/exporter.yaml
  grep -q 'pmu_window_seconds 33' "$work/metrics" || fail "an upgrade lost an edit"
  grep -q edited "$root/etc/default/pmu_exporter" || fail "an upgrade lost the flags"
}

rpm_unpacked() {
  local root=$work/rpm package=dist/pmu-exporter-$version-1.x86_64.rpm
  if rpm -qp --requires "$package" | grep '\.so'; then fail "the .rpm depends on a library"; fi
  [[ $(rpm -qp --qf '%{ARCH}' "${package/x86_64/aarch64}") == aarch64 ]] || fail "the second .rpm is not for arm64"
  mkdir "$root" && rpm2cpio "$package" | cpio --quiet -idm -D "$root"
  expect_counts "$root" /usr/bin/pmu_exporter --config.file /etc/pmu_exporter/exporter.yaml
}

# Its scripts need a shell and useradd, which a bare Debian has too.
rpm_installed() {
  local root=$work/rpm-on-debian
  local install=(rpm --root "$root" --dbpath /rpm --nodeps) package=dist/pmu-exporter-$version-1.x86_64.rpm
  mkdir "$root" && tar -xf build/bookworm.tar -C "$root"
  "${install[@]}" -i "$package" 2>"$work/log" || fail "$(<"$work/log")"
  grep -q ^pmu-exporter: "$root/etc/passwd" || fail "the unit's user is missing"
  echo "window: 33s" >>"$root/etc/pmu_exporter/exporter.yaml"
  "${install[@]}" -U --force "$package" 2>"$work/log" || fail "$(<"$work/log")"
  grep -q 33s "$root/etc/pmu_exporter/exporter.yaml" || fail "an upgrade lost an edit"
}

arm64_under_systemd() {
  local root=$work/guest
  new_root "$root"
  add_systemd "$root" "dist/pmu-exporter_${version}_arm64.deb"
  tar -xOf "dist/pmu_exporter-$version.linux-arm64.tar.gz" "pmu_exporter-$version.linux-arm64/pmu_exporter" |
    cmp - "$root/usr/bin/pmu_exporter"
  boot_arm "$root" 2 "rdinit=/usr/lib/systemd/systemd systemd.unit=test.service systemd.default_standard_output=tty"
}

tarball_in_an_empty_root
notices_cover_what_is_linked
deb_on bookworm
deb_on trixie
deb_over_the_last_release
rpm_unpacked
rpm_installed
arm64_under_systemd
