#!/usr/bin/env bash
# Unpacks into build-sources/ the Debian source packages of the libraries that we compile ourselves.
# Debian's binary civetweb has no working TLS, and it has static archives of none of the four.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh

libraries=(civetweb libisal muparser prometheus-cpp)
install_packages "${BUILD_PACKAGES[@]}" dpkg-dev make nasm
mkdir -p build-sources
exec {lock}<build-sources && flock "$lock"
# When Debian mends one of these libraries, its source is fetched again.
versions=$(dpkg-query -W libcivetweb-dev libisal-dev libmuparser-dev prometheus-cpp-dev)
[[ $(cat build-sources/versions 2>/dev/null) != "$versions" ]] || exit 0

echo "Fetching the sources of ${libraries[*]}" >&2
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
# A repository that offers no source is no fault, as long as another has these four.
"${apt[@]}" update &>"$work/log" || true
if ! (cd "$work" && "${apt[@]}" source --only-source "${libraries[@]}" &>>log); then
  cat "$work/log" >&2
  exit 1
fi
for library in "${libraries[@]}"; do
  rm -rf "build-sources/$library"
  # The copies get today's date, so that a build sees that they are new.
  cp -r "$work/$library"-*/ "build-sources/$library"
done
echo "$versions" >build-sources/versions
