#!/usr/bin/env bash
# in_shards.sh COUNT PROGRAM ARGUMENT...: runs a GoogleTest program as COUNT processes at once.
# Tests on a cluster spend most of their time waiting for its scheduler.
set -euo pipefail
export GTEST_TOTAL_SHARDS=$1
shift
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

shards=()
for ((shard = 0; shard < GTEST_TOTAL_SHARDS; shard++)); do
  GTEST_SHARD_INDEX=$shard env --default-signal "$@" >"$logs/$shard" 2>&1 &
  shards+=($!)
done
status=0
for shard in "${!shards[@]}"; do
  wait "${shards[shard]}" || status=1
  cat "$logs/$shard"
done
exit "$status"
