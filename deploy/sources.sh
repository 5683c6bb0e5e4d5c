#!/usr/bin/env bash
# Unpacks into build-sources/ the Debian source packages of the libraries that we compile ourselves.
# Debian's binary civetweb has no working TLS, and a static program lacks archives of all four.
# Arguments choose among them.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh

declare -A packages=([civetweb]=libcivetweb-dev [libisal]=libisal-dev [muparser]=libmuparser-dev
  [prometheus-cpp]=prometheus-cpp-dev)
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
if ! (cd "$work" && "${apt[@]}" source --only-source "${libraries[@]}" &>>log); then
  cat "$work/log" >&2
  exit 1
fi
for library in "${libraries[@]}"; do
  rm -rf "build-sources/$library"
  # The copies get today's date, so that a build sees that they are new.
  cp -r "$work/$library"-*/ "build-sources/$library"
  version_of "$library" >"build-sources/$library.version"
done
