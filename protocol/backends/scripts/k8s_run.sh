# shellcheck shell=sh disable=SC2154,SC2034 # The variables are shared with kubectl.sh.
# k8s-run://NAMESPACE/IMAGE: a pod for the session, and a claim for its checkpoints. Both are named
# after the machine, so the API server lets only one of each be made.

pod=$machine
container=holdfast
image=${address#*/}
volume=/holdfast-checkpoints
labels="{\"app.kubernetes.io/managed-by\": \"holdfast\", \"holdfast.machine\": \"$machine\"}"

# Prints a JSON string.
quoted() {
  printf '%s\n' "$1" | LC_ALL=C awk '
    BEGIN { for (n = 1; n < 32; n++) escape[sprintf("%c", n)] = sprintf("\\u%04x", n)
            escape["\""] = "\\\""; escape["\\"] = "\\\\"; printf "\"" }
    NR > 1 { printf "\\n" }
    { for (n = 1; n <= length($0); n++) {
        letter = substr($0, n, 1); printf "%s", (letter in escape) ? escape[letter] : letter } }
    END { printf "\"" }'
}

# The same for a word of the pod's command, in which Kubernetes would expand $(NAME).
command_word() {
  quoted "$1" | sed 's/\$/$$/g'
}

# send TEXT ARGUMENT...: like `ask`, with TEXT as kubectl's file. `said` gets all that it prints.
send() {
  text=$1
  shift
  said=$(printf %s "$text" | kube "$@" --filename=- 2>&1)
}

# delete KIND UID: the UID spares an object that somebody has just made under the same name.
delete() {
  send "{\"kind\": \"DeleteOptions\", \"apiVersion\": \"v1\", \"preconditions\": {\"uid\": \"$2\"}}" \
    delete "--raw=/api/v1/namespaces/$namespace/$1/$machine" && return
  case $said in
  *'(Conflict)'* | *'(NotFound)'*) ;;
  *) give_up ;;
  esac
}

# Sets `claim` to absent, foreign, forbidden, deleting or present.
look_at_claim() {
  if ask get persistentvolumeclaim "$machine" '--output=go-template={{.metadata.uid}}
    {{- if .metadata.deletionTimestamp}} deleting {{else}} present {{end}}
    {{- with .metadata.labels}}{{index . "holdfast.machine"}}{{end}}'; then
    claim_uid=${answer%% *}
    case ${answer#* } in
    "deleting $machine") claim=deleting ;;
    "present $machine") claim=present ;;
    *) claim=foreign ;;
    esac
  elif is_not_found; then
    claim=absent
  else
    case $said in
    *'(Forbidden)'*) claim=forbidden ;;
    *) give_up ;;
    esac
  fi
}

claim_document() {
  printf '{"apiVersion": "v1", "kind": "PersistentVolumeClaim",
    "metadata": {"name": "%s", "labels": %s},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}}' \
    "$machine" "$labels"
}

# Sets `claim` to present, wanted, or anything else if the pod has to do without.
plan_claim() {
  claim=unwanted
  [ "$checkpoint" = auto ] && [ -z "$checkpoint_dir$own_checkpoints" ] || return 0
  look_at_claim
  case $claim in
  deleting) refuse pending "the session's earlier claim $machine is still being deleted" ;;
  absent) ;;
  *) return ;;
  esac
  # A trial shows the default StorageClass, which few users may look up.
  if send "$(claim_document)" create --dry-run=server \
    '--output=go-template={{if .spec.storageClassName}}hf1-has-class{{end}}'; then
    case $said in *hf1-has-class*) claim=wanted ;; esac
    return
  fi
  case $said in
  *'(AlreadyExists)'*) refuse pending "claim $machine is being made" ;;
  *'(Forbidden)'* | *'(NotFound)'*) ;;
  *) give_up ;;
  esac
}

check_arguments() {
  for argument; do
    case ${argument%%=*} in
    -- | -[inost]* | --attach | --command | --dry-run | --expose | --image | --output | --restart | \
      --rm | --stdin | --tty | --template)
      refuse permanent "--machine-arg ${argument%%=*} can't be used:" \
        "Holdfast decides what the pod runs, and how"
      ;;
    --namespace | --context | --kubeconfig | --cluster | --server | --user | --token | --as*)
      refuse permanent "--machine-arg ${argument%%=*} can't be used:" \
        "the address and kubectl's context say where the pod is made"
      ;;
    esac
  done
}

# Sets `draft` to the pod as the user's arguments describe it. Our own settings are put on top
# afterwards, since a second --overrides would replace the first.
draft_pod() {
  check_arguments "$@"
  if ! ask run "$container" "--image=$image" --restart=Never --dry-run=client --output=json "$@"; then
    refuse_known_trouble
    refuse permanent "'kubectl run' failed: $said"
  fi
  draft=$answer
  send "$draft" patch --local '--patch={}' '--output=go-template=hf1-draft
    {{- range .spec.containers}} {{.name}}{{end}}|{{or .spec.automountServiceAccountToken false}}|
    {{- range .spec.containers}}{{range .env}}{{if eq .name "HOLDFAST_CHECKPOINTS"}}yes
    {{- end}}{{end}}{{end}}|{{range .spec.containers}}{{or .args ""}}{{end}}' ||
    refuse permanent "--machine-arg does not describe a pod: $said"
  IFS='|' read -r names token own_checkpoints stray <<END
${said##*hf1-draft }
END
  [ "$names" = "$container" ] ||
    refuse permanent "--overrides may list only one container, named '$container':" \
      "another would keep the pod running for ever"
  [ -z "$stray" ] || refuse permanent "--machine-arg $stray is not an option of 'kubectl run'"
}

# The sticky bit keeps other users from replacing what is in a volume that all may write to.
# shellcheck disable=SC2016 # The pod's shell expands these.
launcher='[ -z "$HOLDFAST_OWN_VOLUME" ] || chmod +t "$HOLDFAST_OWN_VOLUME" 2>/dev/null
case $0 in "~/"*) exec "$HOME/${0#??}" "$@";; esac
exec "$0" "$@"'

our_settings() {
  variables='' mounts='' volumes=''
  if [ "$claim" = present ] || [ "$claim" = wanted ]; then
    variables=", {\"name\": \"HOLDFAST_CHECKPOINTS\", \"value\": \"$volume\"},
      {\"name\": \"HOLDFAST_OWN_VOLUME\", \"value\": \"$volume\"}"
    mounts="\"volumeMounts\": [{\"name\": \"holdfast-checkpoints\", \"mountPath\": \"$volume\"}],"
    # By default, an fsGroup would open the checkpoints to the group at every mount.
    volumes="\"securityContext\": {\"fsGroupChangePolicy\": \"OnRootMismatch\"}, \"volumes\": [
      {\"name\": \"holdfast-checkpoints\", \"persistentVolumeClaim\": {\"claimName\": \"$machine\"}}],"
  fi
  cat <<END
{"metadata": {"name": "$machine", "namespace": "$namespace", "labels": $labels,
              "annotations": {"holdfast.session": $(quoted "$session")}},
 "spec": {"restartPolicy": "Never", "automountServiceAccountToken": $token, $volumes
  "containers": [{"name": "$container", "image": "$image", "args": null, $mounts
   "terminationMessagePolicy": "FallbackToLogsOnError",
   "env": [{"name": "HOLDFAST_KEEPER", "value": "$machine"}$variables],
   "command": ["sh", "-c", $(command_word "$launcher"), $(command_word "$python"),
               "-c", $(command_word "$keeper"), "$idle"]}]}}
END
}

# create WHAT TEXT [FLAG]
create() {
  send "$2" create ${3:+"$3"} && return
  case $said in
  *'(AlreadyExists)'*) ;;
  *'(Forbidden)'* | *'(Invalid)'* | *' is invalid'* | *'(BadRequest)'* | *'(NotFound)'* | \
    *'denied the request'*)
    refuse "${denied:-permanent}" "the cluster refused the $1: $said"
    ;;
  *) give_up ;;
  esac
}

make_pod() {
  draft_pod "$@"
  plan_claim
  if ! send "$draft" patch --local "--patch=$(our_settings)" --output=json; then
    refuse permanent "--machine-arg does not describe a pod: $said"
  fi
  document=$said
  if [ "$claim" = wanted ]; then
    # A pod that the cluster refuses must not leave a claim behind.
    create pod "$document" --dry-run=server
    create claim "$(claim_document)"
    denied=lasting
  fi
  create pod "$document"
  refuse pending "pod $pod has been made, and is starting"
}

has_ended() {
  case $phase/$state in
  Succeeded/* | Failed/*) return 0 ;;
  # A sidecar that the cluster has added keeps the phase from ever changing.
  */terminated) [ "$containers" -gt 1 ] ;;
  *) return 1 ;;
  esac
}

# Says why the pod of a kernel has gone, if it has.
refuse_if_gone() {
  if [ "$label" != "$machine" ] || [ "$phase" = Deleting ]; then
    refuse removed "pod $pod was deleted"
  fi
  has_ended || return 0
  # OOMKilled may stay on a container of which only a cell was killed, so the exit code comes first.
  case $reason/$exit_code in
  DeadlineExceeded/*) refuse time_limit "pod $pod reached its activeDeadlineSeconds" ;;
  */0) refuse idle "pod $pod ended because it was idle" ;;
  OOMKilled/*) refuse oom "pod $pod ran out of memory" ;;
  *) refuse removed "pod $pod has ended (${why:-$phase})" ;;
  esac
}

# Deletes an ended pod. One that could never have run a kernel is not worth making again.
clear_ended_pod() {
  delete pods "$uid"
  case $reason/$exit_code in
  DeadlineExceeded/* | Evicted/* | Terminated/* | NodeShutdown/* | Preempting/*) ;;
  StartError/* | ContainerCannotRun/*) refuse lasting "a pod of $image can't start ($why)" ;;
  # The keeper exits with 0 or 143, and 137 is a kill from outside.
  */[1-9] | */[1-9]? | */1[0-2]? | */13[2469]) refuse_python "in $image" "$exit_code" "$message" ;;
  */) refuse lasting "the node refused pod $pod ($why)" ;;
  esac
}

judge_pod() {
  if [ "$use" = existing ]; then
    refuse_if_gone
  elif [ "$phase" = Absent ] || [ "$phase" = Deleting ] || has_ended; then
    refuse pending "the session's earlier pod $pod is still going away"
  fi
  case $state/$reason in
  running/*) ;;
  terminated/*) refuse pending "pod $pod is ending" ;;
  # Such a pod would hold its share of the node for ever, with no keeper to end it.
  */ErrImage* | */ImagePullBackOff | */InvalidImageName | */CreateContainer*Error)
    [ "$use" != make ] || delete pods "$uid"
    refuse lasting "a pod of $image can't start ($why)"
    ;;
  */ContainerCreating)
    refuse pending "pod $pod is pulling its image or mounting its volumes ($why)"
    ;;
  *) refuse pending "pod $pod is pending${why:+ ($why)}" ;;
  esac
}

find_or_make_pod() {
  look_at_pod || give_up
  [ "$phase" != Absent ] || make_pod "$@"
  [ "$label" = "$machine" ] || refuse permanent "pod $pod exists, and is not Holdfast's"
  # From here on there is something for a close to remove, whatever is refused.
  denied=lasting
  if has_ended; then
    clear_ended_pod
    refuse pending "pod $pod has ended (${why:-$phase}), and is being replaced"
  fi
  judge_pod
  # A kernel that is ended in mid-cell names the cause itself, before the pod's status does.
  runner="export HOLDFAST_DEADLINE='$deadline'; $runner"
}

# The pod goes first, and the cluster keeps the claim until no pod uses it.
remove_machine() {
  look_at_pod || give_up
  if [ "$label" = "$machine" ]; then
    [ "$phase" = Deleting ] || delete pods "$uid"
  fi
  look_at_claim
  [ "$claim" != present ] || delete persistentvolumeclaims "$claim_uid"
  [ "$label" != "$machine" ] || refuse pending "pod $pod is still being deleted"
  refuse removed "pod $pod has been deleted"
}

enter_context
case $use in
make) find_or_make_pod "$@" ;;
remove) remove_machine ;;
esac
# kubectl names a pod by its name alone, so this keeps the runner out of a namesake.
runner="[ \"\$HOLDFAST_KEEPER\" = $machine ] ||
  { echo 'hf1-refused removed pod $pod was replaced by another' >&2; exit 1; }; $runner"
enter_pod
