#!/usr/bin/env bash
# Installs what is missing, and fills dist/ with a tarball, a .deb and an .rpm for each architecture,
# and SHA256SUMS. Arguments choose among amd64 and arm64. An arm64 machine builds only its own.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."
source deploy/packages.sh

native=$(dpkg --print-architecture)
mapfile -t possible < <(printf '%s\n' "$native" arm64 | sort -u)
(($#)) || set -- "${possible[@]}"
for architecture; do
  [[ " ${possible[*]} " == *" $architecture "* ]] && continue
  echo "Cannot build for \"$architecture\" here. Name one or more of: ${possible[*]}" >&2
  exit 1
done

install_packages rpm
deploy/static/build.sh >&2
version=$(build/pmu_exporter --version | cut -d' ' -f2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"

# Lays out the files of a package under $root.
stage() {
  local build=build
  if [[ $architecture != "$native" ]]; then
    deploy/static/build.sh "$architecture" >&2
    build=build-$architecture
  fi
  DESTDIR=$root cmake --install "$build" --prefix /usr --strip >/dev/null
  # A VPP plugin fits only the VPP whose headers happen to be on this machine.
  rm -rf "$root/usr/lib/vpp_plugins"
  # Only a program that runs on this machine can print its manual.
  cp -r build/manual/. "$root/usr/share"
  gzip -9n "$root/usr/share/man/man1/pmu_exporter.1"
  cp "$build/NOTICES" "$root/usr/share/doc/pmu_exporter"
  cp -r deploy/debian/etc "$root"
  mkdir "$root/etc/pmu_exporter/bundles"
  chmod -R u=rwX,go=rX "$root"
}

make_tarball() {
  local top=pmu_exporter-$version.linux-$architecture
  mkdir "$work/$top"
  cp -r "$root"/usr/{bin/pmu_exporter,share,share/doc/pmu_exporter/NOTICES,lib/systemd/system/*} "$work/$top"
  cp deploy/systemd/sysusers.conf "$work/$top"
  tar -C "$work" --owner=0 --group=0 --numeric-owner --sort=name -czf "$work/dist/$top.tar.gz" "$top"
}

make_rpm() {
  local -A machine=([amd64]=x86_64 [arm64]=aarch64)
  rpmbuild --quiet -bb --target "${machine[$architecture]}" --define "_topdir $work/rpm" --define "_dbpath $work/rpm" \
    --define "_rpmdir $work/dist" --define "pmu_version $version" --define "pmu_root $root" \
    deploy/rpm/pmu-exporter.spec >&2
}

make_deb() {
  local size
  size=$(du -sk "$root" | cut -f1)
  install -D -t "$root/DEBIAN" deploy/debian/{postinst,postrm,preinst,prerm}
  sed -i -e '/^@CONFIG@$/{r deploy/debian/etc/pmu_exporter/exporter.yaml' -e 'd}' "$root/DEBIAN/preinst"
  install -m 644 -t "$root/DEBIAN" deploy/debian/{conffiles,triggers}
  sed "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@SIZE@/$size/" deploy/debian/control \
    >"$root/DEBIAN/control"
  install -D -m 644 "$root/usr/share/doc/pmu_exporter/NOTICES" "$root/usr/share/doc/pmu-exporter/copyright"
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/dist" >/dev/null
}

for architecture; do
  root=$work/$architecture
  stage
  make_tarball
  make_rpm
  make_deb
done
(cd "$work/dist" && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)
mkdir -p dist
rm -f dist/pmu[-_]exporter[-_]*
mv "$work"/dist/* dist
ls dist/*
