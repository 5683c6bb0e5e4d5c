# shellcheck shell=bash
# Sourced by the scripts that build.

# Debian 12 and 13 have every package under these names.
# shellcheck disable=SC2034
BUILD_PACKAGES=(
  clang cmake g++ ninja-build pkgconf libabsl-dev libboost-dev libbpf-dev libcivetweb-dev libcli11-dev libcrypt-dev
  libelf-dev libisal-dev libpfm4-dev libre2-dev libssl-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev
  prometheus-cpp-dev tao-pegtl-dev zlib1g-dev
)

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# prepare_build [PACKAGE...]: gets what a build needs, and these packages of Debian's. Other
# distributions are left to their users, whom CMake tells what is missing.
prepare_build() {
  has_apt || return 0
  # dpkg-dev is for sources.sh, and is named here so that a user without sudo has to ask root only once.
  install_packages "${BUILD_PACKAGES[@]}" dpkg-dev "$@"
  deploy/sources.sh civetweb
}

# configure_release [CMAKE_ARGUMENT...]: configures build/. If that fails, it adds the manual's commands
# for installing what a build needs.
configure_release() {
  cmake --preset release "$@" >/dev/null && return
  has_apt && return 1
  {
    echo "Install what a build needs, and try again. The commands are:"
    grep -E '^(sudo (dnf|pacman)|micromamba) ' docs/deployment.md
  } >&2
  return 1
}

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
  has_apt || { echo "This script needs Debian's apt, to install: $*" >&2 && return 1; }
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

# Unpacks each of Debian's source packages into a folder of its name, in the current one.
fetch_sources() (
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work"/{parts,lists/partial,cache}
  # The host's own repositories, with their keys, as repositories of source. Nothing on the host changes.
  shopt -s nullglob
  for file in /etc/apt/{sources,sources.list.d/*}.list /etc/apt/sources.list.d/*.sources; do
    [[ ! -r $file ]] ||
      sed -E '/^deb-src\s/d; s/^deb\s/deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$work/parts/${file##*/}"
  done
  apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/parts"
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User=root)
  # A repository that offers no source is no fault, as long as another has these.
  "${apt[@]}" update &>"$work/log" || true
  if ! (cd "$work" && "${apt[@]}" source --only-source "$@" &>>log); then
    cat "$work/log" >&2
    exit 1
  fi
  for package; do
    rm -rf "$package"
    # The copies get today's date, so that a build sees that they are new.
    cp -r "$work/$package"-*/ "$package"
  done
)

# The packages whose code a static program holds.
linked_packages() {
  local compiler
  compiler=$(g++ -dumpversion)
  printf '%s\n' libc6-dev "libgcc-$compiler-dev" "libstdc++-$compiler-dev" "${BUILD_PACKAGES[@]}" | grep -e '-dev$'
}
