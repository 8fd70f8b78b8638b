# shellcheck shell=sh disable=SC2154 # tool_script.hpp lists the variables that come set.
# A batch job for each session. Its script is slurm_job.py, and each command is a step that runs
# slurm_step.py. A job is ours only if its user, name and comment all say so.

label=holdfast
stores=${XDG_STATE_HOME:-$HOME/.local/state}/holdfast/slurm
# Holds the checkpoints, and `jobs`, in which each job notes that it began and why it ended.
store=$stores/$machine
# `exec` and the interpreter, quoted as the runner's command has it.
exec_python=${runner#*;*;}
exec_python=${exec_python% -c *}

quoted() {
  printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"
}

# Slurm's tools take options from variables, and a host inside another job has that job's.
forget_variables() {
  [ -z "${SLURM_JOB_ID-}" ] || unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
  for name in $(env | sed -nE 's/^((SLURMD?|SRUN|SQUEUE|SCANCEL)_[A-Za-z0-9_]*)=.*/\1/p'); do
    case $name in
    SLURM_CONF | SLURM_CONF_SERVER | SLURM_JWT) ;;
    *) unset "$name" ;;
    esac
  done
  unset SBATCH_ARRAY_INX SBATCH_CLUSTERS SBATCH_WAIT
}

# Sets `job`, `state`, `reason`, `node`, `start` and `end` to those of the session's job, if any.
# `twins` are later copies of it, `ending` is a job that is being cleaned up, and `rows` has all.
list_jobs() {
  rows=$(SLURM_TIME_FORMAT=%s squeue --noheader --all --states=all --user="$(id -u)" \
    --name="$machine" --sort=i \
    --Format='JobID:|,State:|,Reason:|,BatchHost:|,StartTime:|,EndTime:|,exit_code:|,Comment:|' \
    2>&1 </dev/null) || refuse lasting "${rows:-squeue failed}"
  rows=$(printf '%s\n' "$rows" | grep "^[0-9][0-9]*\(|[^|]*\)\{6\}|$label|\$")
  job='' state='' twins='' ending=''
  while IFS='|' read -r its_id its_state its_reason its_node its_start its_end _; do
    case $its_state in
    '' | BOOT_FAIL | CANCELLED | COMPLETED | DEADLINE | FAILED | NODE_FAIL | OUT_OF_MEMORY) ;;
    PREEMPTED | REVOKED | TIMEOUT) ;;
    COMPLETING | STAGE_OUT) ending=$its_id ;;
    *)
      # Ids wrap around, so a job that has started wins over a lower one that waits.
      if [ -z "$job" ] || { [ "$state" = PENDING ] && [ "$its_state" != PENDING ]; }; then
        twins="$twins${job:+ $job}"
        job=$its_id state=$its_state reason=$its_reason node=$its_node start=$its_start end=$its_end
      else
        twins="$twins $its_id"
      fi
      ;;
    esac
  done <<ROWS
$rows
ROWS
}

row_of() {
  printf '%s\n' "$rows" | grep "^$1|"
}

# The latest job's own note is best. One that was killed outright could leave none.
refuse_as_gone() {
  note=$(tail -n 1 "$store/jobs" 2>/dev/null)
  last=${note% *}
  [ -n "$last" ] || last=$(printf '%s\n' "$rows" | grep -v '|PENDING|' | sed -n '$s/|.*//p')
  case ${note#* }:$(row_of "$last") in
  idle:*) cause=idle ;;
  time_limit:* | *'|TIMEOUT|'* | *'|TimeLimit|'*) cause=time_limit ;;
  began:*'|OUT_OF_MEMORY|'*) cause=oom ;;
  *) cause=removed ;;
  esac
  refuse "$cause" "its job${last:+ $last} has ended"
}

check_arguments() {
  takes_value=
  for argument; do
    case $argument in
    -[JMWad]* | --job-name* | --comment* | --cluster | --cluster=* | --clusters* | --wait | \
      --array* | --dependency* | --wrap* | --requeue | --test-only | -- | :)
      refuse permanent "Holdfast can't pass '$argument' to sbatch: it needs one job of its own," \
        "with its own name, comment, dependency and script"
      ;;
    --*=* | -[!-]?*) takes_value= ;;
    -?*) takes_value=yes ;;
    *)
      [ -n "$takes_value" ] || refuse permanent "the machine_arg '$argument' is no option of sbatch"
      takes_value=
      ;;
    esac
  done
}

batch_script() {
  cat <<SCRIPT
#!/bin/sh
trap '' USR1
export HOLDFAST_JOB=$machine-\$SLURM_JOB_ID HOLDFAST_CHECKPOINTS=$(quoted "$store")
export HOLDFAST_KEEPER=\$HOLDFAST_JOB-kernels
# What the interpreter says before slurm_job.py runs is kept for the host, if the folder is there.
exec 4>&2 5>&1
true >"\$HOLDFAST_CHECKPOINTS/errors-\$SLURM_JOB_ID" &&
  exec >"\$HOLDFAST_CHECKPOINTS/errors-\$SLURM_JOB_ID" 2>&1
$exec_python -c 'import sys;sys.version_info<(3,8) and sys.exit("it is older than 3.8")
m=sys.modules["keeper"]=type(sys)("keeper")
exec(open(3,"rb").read(),vars(m));exec(sys.stdin.buffer.read())' \\
  $idle $label $(quoted "$(command -v squeue)") $(quoted "$(command -v scancel)") \\
  3<<'KEEPER' <<'JOB'
$keeper
KEEPER
$slurm_job
JOB
SCRIPT
}

# Another job would fail in the same way, so the caller hears of it first.
refuse_if_start_failed() {
  # A job with another interpreter says nothing about this one.
  [ "$(sed 1d "$store/submitted" 2>/dev/null)" = "$python" ] || return 0
  last=$(head -n 1 "$store/submitted" 2>/dev/null)
  if [ -z "$last" ] || grep -qs "^$last " "$store/jobs"; then
    return
  fi
  [ "$last" != "$ending" ] || refuse pending "job $last is ending"
  IFS='|' read -r _ its_state its_reason its_node _ _ status _ <<ROW
$(row_of "$last")
ROW
  said=$(tail -n 50 "$store/errors-$last" 2>/dev/null) || its_node=
  rm -f "$store/submitted" "$store"/errors-*
  case ${its_node:+ran}:$its_state in
  ran:FAILED | ran:COMPLETED)
    # Slurm gives a wait status, whose low bits are a signal's number.
    refuse_python "on $its_node" $((status % 128 ? 128 + status % 128 : status / 256)) "$said"
    ;;
  *:FAILED | *:BOOT_FAIL | *:DEADLINE | *:OUT_OF_MEMORY)
    refuse lasting "job $last ended as $its_state ($its_reason) before it could start a kernel." \
      "To see what it printed, add --machine-arg=--output=FILE"
    ;;
  esac
}

# A session that is never closed leaves its store. A running job touches its own twice a minute.
prune_stores() {
  find "$stores" -mindepth 1 -maxdepth 1 -type d -name 'holdfast-*' -mtime +6 |
    while IFS= read -r old; do
      [ -n "$(find "$old" -mtime -7 | head -n 1)" ] || rm -rf "$old"
    done
}

submit() {
  said=$(batch_script | sbatch --output=/dev/null ${address:+"--partition=$address"} "$@" \
    --parsable --job-name="$machine" --comment=$label --dependency=singleton --no-requeue 2>&1)
  status=$?
  submitted=$(printf '%s\n' "$said" | sed -n 's/^\([0-9][0-9]*\)\(;.*\)\{0,1\}$/\1/p')
  [ -z "$submitted" ] || printf '%s\n' "$submitted" "$python" >"$store/submitted"
  # Whatever sbatch said, only the queue knows whether there is a job.
  list_jobs
  if [ -n "$submitted" ] && [ -z "$(row_of "$submitted")" ]; then
    scancel "$submitted" </dev/null
    refuse lasting "job $submitted was cancelled, since squeue does not show it with the name" \
      "'$machine' and the comment '$label'"
  fi
  [ -z "$job$submitted" ] || return 0
  case $status:$said in
  *'Unable to contact'* | *'timed out'* | *'Zero Bytes'* | *'onnection'* | *'emporarily'* | \
    *: | 1[2-9]?:*)
    refuse passing "${said:-sbatch ended without an answer}"
    ;;
  esac
  rm -f "$store/lock"
  rmdir "$store" 2>/dev/null
  refuse permanent "$said"
}

# The lock only spares the queue. Without it a second job waits behind the first, and is cancelled.
make_job() {
  need sbatch
  check_arguments "$@"
  said=$( (umask 077 && mkdir -p "$store" && : >>"$store/lock") 2>&1) ||
    refuse permanent "there is no place for the job's checkpoints: $said"
  {
    flock -w 2 -E 75 9 2>/dev/null
    [ $? != 75 ] || refuse pending "another call is submitting its job"
    list_jobs
    if [ -z "$job" ]; then
      refuse_if_start_failed
      submit "$@"
      prune_stores 2>/dev/null
    fi
  } 9>>"$store/lock"
  [ -n "$job" ] || refuse passing "job $submitted ended as it started"
}

refuse_as_queued() {
  case $start in
  [0-9]*) start=", expected to start at $(date -d "@$start" '+%F %T %Z')" ;;
  *) start= ;;
  esac
  # The host asks again at once, and the controller is shared by everybody.
  [ -n "${submitted-}" ] || [ "$reason" = None ] || sleep 0.5
  refuse pending "job $job is queued ($reason)$start"
}

# Becomes a step that runs `sh -c` with these arguments.
step() {
  exec srun --jobid="$job" --overlap --nodes=1 --ntasks=1 --cpus-per-task=1 --nodelist="$node" \
    --job-name=$label --mpi=none --cpu-bind=none --unbuffered --quiet /bin/sh -c "$@"
}

run_step() {
  [ "$state" = RUNNING ] || refuse pending "job $job is $state"
  # Slurm refuses steps past the limit. If that was just lowered, the job may not know it yet.
  if [ "$end" -le "$(date +%s)" ] 2>/dev/null; then
    scancel --quiet --batch --signal=USR1 "$job" </dev/null
    refuse pending "job $job has reached its time limit, and is ending"
  fi
  # The job has shown that its own interpreter works. Any other is tried first.
  if [ "$use" = make ] && [ "$(sed 1d "$store/submitted" 2>/dev/null)" != "$python" ]; then
    said=$(step "($exec_python -S -c '' 2>&1); echo \"hf1-code \$?\"" </dev/null 2>/dev/null)
    case $said in
    *'hf1-code '[1-9]*) refuse_python "on $node" "${said##*hf1-code }" "${said%hf1-code *}" ;;
    esac
  fi
  step "$exec_python -S -c \"\$@\"" sh "$slurm_step" "$machine-$job" "$use" "$runner"
}

# Kernels get SIGTERM, and don't save once their folder has gone. One may be saving already, so the
# store is removed again after the job has ended. A node's slow clean-up is awaited only briefly.
remove_job() {
  if [ -n "$job" ]; then
    # shellcheck disable=SC2086 # These are numbers.
    said=$(scancel --quiet $job $twins 2>&1 </dev/null)
    list_jobs
    [ -z "$job" ] || refuse passing "job $job is still $state${said:+: $said}"
  fi
  rm -rf "$store" 2>/dev/null
  for pause in 0.05 0.1 0.2 0.4 0.8 1 1; do
    [ -n "$ending" ] || break
    sleep $pause
    list_jobs
  done
  said=$(rm -rf "$store" 2>&1) || refuse passing "$said"
  refuse removed "its job has ended"
}

need squeue srun scancel
forget_variables
list_jobs
case $use in
remove) remove_job ;;
existing)
  # A job that still waits is a successor, so the kernel's own has ended.
  if [ -z "$job" ] || [ "$state" = PENDING ]; then
    refuse_as_gone
  fi
  ;;
make)
  [ -n "$job" ] || make_job "$@"
  # shellcheck disable=SC2086 # These are numbers.
  [ -z "$twins" ] || scancel --quiet --state=PENDING $twins </dev/null
  [ "$state" != PENDING ] || refuse_as_queued
  ;;
esac
run_step
