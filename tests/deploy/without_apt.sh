#!/usr/bin/env bash
# The quick start on a system without dpkg, apt or any of Debian's development packages, with the
# newest compiler and libraries of conda-forge. The manual's own command installs those.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
install_packages curl git
tests/deploy/base.sh bookworm

root=$work/root
mkdir -p "$root/src" && tar -xf build/bookworm.tar -C "$root"
rm -r "$root"/usr/bin/{apt,dpkg}* "$root"/var/lib/{apt,dpkg}
cp /etc/{hosts,resolv.conf} "$root/etc"
git ls-files -z --cached --others --exclude-standard | tar --null -T - -c | tar -x -C "$root/src"
# An environment works only at the path at which it was made.
conda=$work/conda
mkdir -p "$conda" "$root$conda"
inside() { in_root "$root" env -i -C /src PATH="$conda/bin:/usr/bin:/bin" CMAKE_PREFIX_PATH="$conda" "$@"; }
install_from_conda() {
  rm -rf "$conda" "${root:?}$conda"
  micromamba create --quiet --yes --prefix "$conda" --channel conda-forge "$@" >/dev/null
  cp -al "$conda" "$root$conda"
}

! (inside deploy/quickstart.sh) 2>"$work/advice" || fail "it built without a compiler"
for installer in dnf pacman; do
  grep -q "^sudo $installer " "$work/advice" || fail "no advice for $installer: $(<"$work/advice")"
done
read -ra packages < <(sed -n 's/^micromamba .* conda-forge //p' "$work/advice")

install_from_conda cxx-compiler cmake ninja pkg-config openssl
! (inside deploy/quickstart.sh) 2>"$work/advice" || fail "it built without the libraries"
for library in Abseil Boost CLI11 ISA-L libpfm libxcrypt nlohmann/json PEGTL prometheus-cpp RE2 yaml-cpp; do
  grep -q "^ *$library" "$work/advice" || fail "$library is not named: $(<"$work/advice")"
done

rm -r "$root/src/build"
install_from_conda "${packages[@]}"
(inside deploy/quickstart.sh --version) &>"$work/log" || fail "$(tail -30 "$work/log")"
expect_status ok inside deploy/quickstart.sh
(inside build/pmu_exporter show event --cpu skylake-sp pfm:L2_RQSTS:MISS) | grep -q 'event=0x24' ||
  fail "pfm: events do not work"
