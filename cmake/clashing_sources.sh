#!/usr/bin/env bash
# Prints each of the given C++ sources whose anonymous namespace has a name that an earlier one has
# too. Such a file cannot be compiled as one unit with the others, so unity builds and the lint
# take it alone. It relies on clang-format, which starts each declaration in the first column.
set -euo pipefail
awk '
  FNR == 1 { is_inside = 0 }
  /^namespace \{/ { is_inside = 1; next }
  /^\}  \/\/ namespace$/ { is_inside = 0 }
  !is_inside || !/^[A-Za-z]/ || /^(TEST|INSTANTIATE|BENCHMARK|template|static_assert|[a-z_]+:( |$)|using [^=]*$)/ { next }
  /^using / && aliases[$0]++ { next }
  {
    name = parameters = $0
    while (gsub(/<[^<>]*>| ABSL_[A-Z_]*\([^)]*\)/, "", name)) {}
    is_function = name ~ /^[^={]*\(/ && name !~ /^(static )?const .* k[A-Z][A-Za-z]*\(/
    sub(/ *( final| : |[({=;[]).*/, "", name)
    sub(/.*[ *&]/, "", name)
    # Functions may overload each other.
    sub(/[^(]*/, "", parameters)
    gsub(/ [a-z_0-9]+[,)]| \{.*/, "", parameters)
    rival = is_function ? owner[name, parameters] owner[name, "other"] : owner[name, "any"]
    if (rival != "" && rival != FILENAME && !printed[FILENAME]++) print FILENAME
    if (rival == "") owner[name, is_function ? parameters : "other"] = owner[name, "any"] = FILENAME
  }' "$@"
