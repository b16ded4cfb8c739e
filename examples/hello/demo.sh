#!/usr/bin/env bash
# Usage: demo.sh PREFIX
#
# Replaces Greeter.hello() in three ways, with the Talon that is installed in PREFIX.
set -euo pipefail

prefix=$(cd "$1" && pwd)
export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")"/*.{swift,c} "$scratch"
cd "$scratch"

# Shows a command and runs it. pkg-config escapes spaces for a shell to read, hence the eval.
show() {
  local command=$1 package=${2:-} options=
  echo "\$ $command${package:+ \$(pkg-config --cflags --libs $package)}"
  [ -z "$package" ] || options=$(pkg-config --cflags --libs "$package")
  eval "$command $options"
}

echo "# From Swift"
show 'swiftc InSwift.swift' talon-swift
show ./InSwift

printf '\n# From C\n'
show 'swiftc -emit-library Greeters.swift'
show 'cc from_c.c -o from_c ./libGreeters.*' talon
show ./from_c

printf '\n# On a program that knows nothing of Talon\n'
show 'swiftc -emit-executable -emit-module App.swift'
show ./App
show 'talon run --patch Fix.swift --replace Fix.Loud -- ./App'
