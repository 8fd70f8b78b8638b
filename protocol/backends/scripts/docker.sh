# shellcheck shell=sh disable=SC2154
# docker://CONTAINER, where the tools run on another host.

need docker
exec docker exec -i "$address" sh -c "$runner"
