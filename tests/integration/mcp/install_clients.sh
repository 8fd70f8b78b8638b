#!/usr/bin/env bash
# Installs the official MCP clients and file server into the given directory, unless they are there already.
set -euo pipefail

wanted=$(dirname "$(readlink -f "$0")")/package.json
directory=${1:?usage: install_clients.sh DIRECTORY}

! cmp -s "$wanted" "$directory/installed" || exit 0
echo "holdfast: installing the MCP clients and file server from npm" >&2
mkdir -p "$directory"
cp "$wanted" "$directory/package.json"
cd "$directory"
timeout 300 npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
cp package.json installed
