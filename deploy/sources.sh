#!/usr/bin/env bash
# Unpacks into build-sources/ the Debian source packages of the libraries that we compile ourselves.
# Debian's binary civetweb has no working TLS, and a static program lacks archives of all three.
# Arguments choose among them.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh

declare -A packages=([civetweb]=libcivetweb-dev [libisal]=libisal-dev [prometheus-cpp]=prometheus-cpp-dev)
(($#)) || set -- "${!packages[@]}"
tools=(dpkg-dev)
[[ $* != *libisal* ]] || tools+=(make nasm)
install_packages "${BUILD_PACKAGES[@]}" "${tools[@]}"
mkdir -p build-sources
exec {lock}<build-sources && flock "$lock"

# When Debian mends one of these libraries, its source is fetched again.
version_of() { dpkg-query -W "${packages[$1]}"; }
libraries=()
for library; do
  [[ $(cat "build-sources/$library.version" 2>/dev/null) == "$(version_of "$library")" ]] || libraries+=("$library")
done
((${#libraries[@]})) || exit 0

echo "Fetching the sources of ${libraries[*]}" >&2
(cd build-sources && fetch_sources "${libraries[@]}")
for library in "${libraries[@]}"; do version_of "$library" >"build-sources/$library.version"; done
