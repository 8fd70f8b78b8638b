# shellcheck shell=sh disable=SC2154,SC2016,SC3067
# docker-run://IMAGE. The container and the volume for checkpoints are both named $machine, and the
# engine lets only one have that name. What Docker says on stderr is read by docker_run.cpp.

label=holdfast.machine
checkpoints=/holdfast-checkpoints
pull_folder=${TMPDIR:-/tmp}/$machine-pull
stale_seconds=604800

# For `sh -c`, with the interpreter and its arguments.
run_python='case $0 in "~/"*) exec "$HOME/${0#??}" "$@" ;; esac; exec "$0" "$@"'
check_python='import sys; sys.exit(sys.version_info < (3, 8) and "it is older than 3.8")'
# Docker names a container by its name alone, so this keeps the runner out of a namesake.
guarded_runner="[ \"\$HOLDFAST_KEEPER\" = $machine ] ||
  { echo 'hf1-refused removed its container has gone' >&2; exit 1; }; $runner"
list_stale='import os, sys, time
for name in os.listdir("/volumes"):
    errors = []
    times = [os.lstat(path).st_mtime
             for path, _, _ in os.walk("/volumes/" + name, onerror=errors.append)]
    if not errors and max(times) < time.time() - int(sys.argv[1]):
        print(name)'

# Sets `id` and `state`, which is empty if there is none, and `foreign` if it is not ours.
# If nothing listens for the engine, it ends with the verdict that it is given, if any.
find_container() {
  if ! found=$(docker ps --all --filter "name=^/?$machine\$" \
    --format "{{.ID}} {{.State}} {{.Label \"$label\"}}" </dev/null 2>&1); then
    case ${1:+$found} in
      *'Cannot connect to the Docker daemon'* | *'failed to connect to the docker API'*)
        refuse "$1" "$found" ;;
    esac
    printf '%s\n' "$found" >&2
    exit 1
  fi
  # The rest are warnings.
  found=$(printf '%s\n' "$found" | sed -n '/^[0-9a-f]\{12,\} /p')
  id=${found%% *} found=${found#* }
  state=${found%% *}
  [ -z "$id" ] || [ "${found#* }" = "$machine" ] || state=foreign
}

# Sets `volume` to `ours`, `foreign` or nothing.
find_volume() {
  found=$(docker volume ls --filter "name=^$machine\$" \
    --format "{{.Name}} {{.Label \"$label\"}}" </dev/null) || exit
  case $found in
    '') volume= ;;
    "$machine $machine") volume=ours ;;
    *) volume=foreign ;;
  esac
}

# After a start that failed. A volume that was there before may hold the session's variables.
drop_new_volume() {
  [ -n "$volume" ] || docker volume rm "$machine" </dev/null >/dev/null 2>&1
}

# Docker's words, without a container's id and the advice to read the help.
complaint() {
  printf '%s\n' "$1" | sed -e "/docker run --help/d" -e '/^Usage:/d' -e '/^[0-9a-f]*$/d' \
    -e 's/^docker: //' | tail -n 3
}

read_arguments() {
  network=--network=none health=--no-healthcheck platform='' may_pull=yes previous=''
  for argument; do
    case $previous=$argument in
      --platform=*) platform=$argument ;;
      --pull=never | *=--pull=never) may_pull= ;;
    esac
    case $argument in
      --net | --net=* | --network | --network=*) network= ;;
      --health-*) health= ;;
      --platform=*) platform=${argument#*=} ;;
      --name | --name=* | --entrypoint | --entrypoint=* | --rm=* | --detach=*)
        refuse permanent "machine_arg can't hold ${argument%%=*}, which Holdfast sets itself" ;;
    esac
    previous=$argument
  done
}

# The engine gives up a pull when its client leaves, so the client has to outlive this command.
pull() {
  mkdir -m 700 "$pull_folder" 2>/dev/null
  if [ ! -O "$pull_folder" ] || [ -L "$pull_folder" ]; then
    refuse passing "can't make the folder $pull_folder to follow the image's pull"
  fi
  progress=$(tail -n 1 "$pull_folder/log" 2>/dev/null)
  if [ -e "$pull_folder/failed" ]; then
    rm -rf "$pull_folder"
    refuse permanent "the image can't be pulled: $progress"
  fi
  if ! kill -0 "$(cat "$pull_folder/pid" 2>/dev/null)" 2>/dev/null; then
    need setsid
    setsid sh -c 'if docker pull "$@" >"$0/log" 2>&1; then rm -rf "$0"; else : >"$0/failed"; fi' \
      "$pull_folder" ${platform:+"--platform=$platform"} "$address" </dev/null >/dev/null 2>&1 &
    echo $! >"$pull_folder/pid"
  fi
  refuse pending "its image is being pulled${progress:+ ($progress)}"
}

# Takes what `docker run` said.
explain_failed_run() {
  case $1 in
    *'is already in use'*) refuse passing "another call is making its container" ;;
    # Docker has taken the image for a flag's value, and the shell's `-c` for a flag of its own.
    *'"case $0 in'*'--cpu-shares'*) refuse permanent "the last machine_arg, $previous, lacks its value" ;;
    *'No such image'* | *'does not match the specified platform'* | *'does not provide the specified platform'*)
      # If the image is there, Docker has taken one of the user's arguments for its name.
      if [ -n "$may_pull" ] && { [ -n "$platform" ] || [ "${1#*"${address##*/}"}" != "$1" ]; }; then
        pull
      fi
      ;;
  esac
  find_container
  [ -z "$state" ] || refuse lasting "$(complaint "$1")"
  drop_new_volume
  case $1 in
    *'"sh": executable file not found'*) refuse no_python "the image has no sh, and needs sh and Python" ;;
  esac
  refuse permanent "$(complaint "$1")"
}

# A container whose keeper can't start is gone at once, with its log, so another one is asked why.
explain_failed_start() {
  if said=$(docker run --rm --pull=never "--label=$label=$machine" ${network:+"$network"} \
    --entrypoint=sh "$@" "$address" -c "$run_python" "$python" -c "$check_python" </dev/null 2>&1); then
    refuse passing "its container ended as soon as it had started"
  else
    code=$?
  fi
  [ "$code" != 125 ] || refuse lasting "$(complaint "$said")"
  docker rm --force --volumes "$id" </dev/null >/dev/null 2>&1
  drop_new_volume
  refuse_python "in the image" "$code" "$said"
}

# Removes the volumes that no container uses, and in which nothing was saved for a week. Labels
# can't change, so only a container can tell when that was.
prune_volumes() {
  limit=$(($(date +%s) - stale_seconds))
  old=$(docker volume ls --filter dangling=true --filter "label=$label" \
    --format '{{.Label "holdfast.made"}} {{.Name}}' |
    awk -v limit=$limit 'NF == 2 && $1 < limit && ++count <= 50 {
      print "--volume=" $2 ":/volumes/" $2 ":ro,nocopy" }')
  [ -n "$old" ] || return 0
  # shellcheck disable=SC2086 # A volume's name is one plain word.
  stale=$(docker run --rm --pull=never "--label=$label=$machine" --network=none --user=0 $old \
    --entrypoint=sh "$address" -c "$run_python" "$python" -c "$list_stale" $stale_seconds)
  for name in $stale; do
    case $old in *"--volume=$name:"*) docker volume rm "$name" ;; esac
  done
}

create() {
  read_arguments "$@"
  find_volume
  [ "$volume" != foreign ] || refuse permanent "the volume $machine exists, and is not Holdfast's"
  mount=
  if [ "$checkpoint" = auto ] || [ -n "$volume" ]; then
    mount=type=volume,src=$machine,dst=$checkpoints,volume-label=$label=$machine
    mount=$mount,volume-label=holdfast.made=$(date +%s)
  fi
  said=$(docker run --detach --rm --pull=never "--name=$machine" "--label=$label=$machine" \
    "--label=holdfast.session=$session" "--env=HOLDFAST_KEEPER=$machine" --stop-signal=TERM \
    ${mount:+"--mount=$mount" "--env=HOLDFAST_CHECKPOINTS=$checkpoints"} \
    ${network:+"$network"} ${health:+"$health"} --entrypoint=sh "$@" \
    "$address" -c "$run_python" "$python" -c "$keeper" "$idle" </dev/null 2>&1) ||
    explain_failed_run "$said"
  # Warnings may come before or after the id.
  id=$(printf '%s\n' "$said" | grep -x '[0-9a-f]\{64\}')
  docker exec "$id" sh -c "$run_python" "$python" -c "$check_python" </dev/null >/dev/null 2>&1 ||
    explain_failed_start "$@"
  prune_volumes </dev/null >/dev/null 2>&1
}

make_and_enter() {
  # Nothing was made then, so the session is not tied to an engine that was a mistake.
  find_container permanent
  case $state in
    '') create "$@" ;;
    running | paused) ;;
    # The command that made it was cut short, or is about to do the same.
    created) said=$(docker start "$id" </dev/null 2>&1) || refuse passing "$(complaint "$said")" ;;
    foreign) refuse permanent "the container $machine exists, and is not Holdfast's" ;;
    *)
      docker rm --volumes "$id" </dev/null >/dev/null 2>&1
      refuse passing "its previous container is being removed"
      ;;
  esac
  if [ "$checkpoint" = auto ]; then
    # A new volume is root's. If this fails, the kernel says why it can't save.
    docker exec --user=0 "$id" chmod 1777 $checkpoints </dev/null >/dev/null 2>&1
  fi
  docker exec -i "$id" sh -c "$runner" && exit
  code=$?
  if [ $code = 1 ]; then
    # It may have left just now, and the next attempt then makes another.
    find_container
    case $state in running | paused) ;; *) explain passing "its container has just left" ;; esac
  fi
  exit $code
}

remove() {
  rm -rf "$pull_folder" 2>/dev/null
  find_container
  if [ -n "$state" ] && [ "$state" != foreign ]; then
    docker stop -t 5 "$id" </dev/null >/dev/null 2>&1
    said=$(docker rm --force --volumes "$id" </dev/null 2>&1)
    find_container
    [ -z "$state" ] || refuse passing "its container is still there: $said"
  fi
  find_volume
  if [ "$volume" = ours ]; then
    said=$(docker volume rm --force "$machine" </dev/null 2>&1) || refuse passing "$said"
  fi
  refuse removed "its container was removed"
}

need docker
case $use in
  make) make_and_enter "$@" ;;
  remove) remove ;;
  *) exec docker exec -i "$machine" sh -c "$guarded_runner" ;;
esac
