# shellcheck shell=bash
# Sourced by the scripts that build. Debian 12 and 13 have every package under these names.

# shellcheck disable=SC2034
BUILD_PACKAGES=(
  clang cmake g++ ninja-build libabsl-dev libbpf-dev libcivetweb-dev libcli11-dev libcrypt-dev libelf-dev
  libisal-dev libmuparser-dev libpfm4-dev libre2-dev libssl-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev
  prometheus-cpp-dev tao-pegtl-dev zlib1g-dev
)

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "This needs root, and there is no sudo. As root, run: $*" >&2
    return 1
  fi
}

# Installs those that are missing, so that it needs no root the second time.
install_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ ^installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    printf '%s\n' "Some packages are missing, and there is no sudo. Run this as root, and then try again:" \
      "  apt-get update && apt-get install -y --no-install-recommends ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  # The lock lets scripts run side by side. At run level 1 no package starts its server.
  as_root flock /var/lib/apt sh -c "apt-get update -qq && RUNLEVEL=1 DEBIAN_FRONTEND=noninteractive \
apt-get install -qq -y --no-install-recommends ${missing[*]}" >&2
}

# The packages whose code a static program holds.
linked_packages() {
  local compiler
  compiler=$(g++ -dumpversion)
  printf '%s\n' libc6-dev "libgcc-$compiler-dev" "libstdc++-$compiler-dev" "${BUILD_PACKAGES[@]}" | grep -e '-dev$'
}
