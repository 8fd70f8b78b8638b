# shellcheck shell=sh disable=SC2154 # tool_script.hpp lists the variables that come set.
# Comes before k8s.sh and k8s_run.sh. Each sets `pod` and `container`, and defines `judge_pod`.

namespace=${address%%/*}
newline='
'

# `--request-timeout` would make kubectl ignore a pod's own service account, so the host keeps time.
kube() {
  kubectl ${cluster:+"--context=$cluster"} "--namespace=$namespace" "$@"
}

# Sets `cluster` and KUBECONFIG from `context`, whose forms kube_contexts.hpp gives.
enter_context() {
  need kubectl
  case $context in
  'ask '*) recall_context "${context#ask }" ;;
  '') ask_for_context ;;
  esac
  cluster=${context%%"$newline"*}
  files=${context#*"$newline"}
  if [ "$files" != default ]; then
    export KUBECONFIG="$files"
  else
    unset KUBECONFIG
  fi
}

# Absolute, since a later command may start elsewhere.
kubeconfig_files() (
  set -f
  IFS=: list=
  for file in ${KUBECONFIG-}; do
    case $file in
    /*) list=${list:+$list:}$file ;;
    ?*) list=${list:+$list:}$PWD/$file ;;
    esac
  done
  printf %s "${list:-default}"
)

ask_for_context() {
  if said=$(kubectl config current-context 2>&1 </dev/null); then
    context=${said##*"$newline"}$newline$(kubeconfig_files)
  elif [ -n "${KUBERNETES_SERVICE_HOST-}" ] && [ -z "${said##*is not set*}" ]; then
    context=$newline/dev/null
  else
    refuse permanent "kubectl has no context to use: set KUBECONFIG, or run" \
      "'kubectl config use-context NAME' ($said)"
  fi
}

# The first command to link its answer into place decides for all.
recall_context() {
  notes=${XDG_STATE_HOME:-$HOME/.local/state}/holdfast/kube-contexts
  if [ ! -f "$notes/$1" ]; then
    ask_for_context
    said=$(
      exec 2>&1
      umask 077
      mkdir -p "$notes" && printf '%s\n' "$context" >"$notes/$1.$$" && ln "$notes/$1.$$" "$notes/$1"
      rm -f "$notes/$1.$$"
      find "$notes" -type f -mtime +90 -exec rm -f {} +
    )
  fi
  context=$(touch -c "$notes/$1" && cat "$notes/$1" 2>/dev/null) ||
    refuse permanent "kubectl's context can't be noted in $notes: $said"
}

# Ends the command if `said` is about the cluster or the user's rights. kubectl meets all of these
# before it has a stream on which to pass stdin.
refuse_known_trouble() {
  words=${said##*"$newline"}
  case $said in
  *'(Forbidden)'* | *' is forbidden: '*)
    refuse "${denied:-permanent}" "Kubernetes does not allow this: $words"
    ;;
  *'(Unauthorized)'* | *'must be logged in'* | *'provide credentials'* | *'getting credentials'*)
    refuse "${denied:-permanent}" "the cluster does not accept kubectl's credentials: $words"
    ;;
  *'context was not found'* | *'context "'*'" does not exist'*)
    refuse "${denied:-permanent}" "the session began on kubectl's context '$cluster'," \
      "which is no longer in ${KUBECONFIG:-its default file}"
    ;;
  *'error dialing backend'*) refuse lasting "the node of pod $pod does not answer: $words" ;;
  *'x509: '* | *'error loading config file'*) refuse "${denied:-permanent}" "$words" ;;
  *'connection to the server '*' was refused'* | *'connect: connection refused'* | *'no such host'*)
    refuse lasting "the cluster${cluster:+ of context $cluster} does not answer: $words"
    ;;
  esac
}

# ask ARGUMENT...: runs kubectl. `answer` gets its stdout, and `said` its stderr. Warnings go to
# stderr at any time, so the two are kept apart.
ask() {
  said=$({
    answer=$(kube "$@" </dev/null)
    printf '\nhf1-answer %s %s' $? "$answer"
  } 2>&1)
  answer=${said#*"${newline}hf1-answer "}
  said=${said%%"${newline}hf1-answer "*}
  said=${said%"$newline"}
  code=${answer%% *}
  answer=${answer#* }
  return "$code"
}

give_up() {
  refuse_known_trouble
  refuse passing "$said"
}

# A 404 that names no object may come from a proxy, and proves nothing.
is_not_found() {
  case $said in
  *'(NotFound): '*' "'*'" not found'*) return 0 ;;
  *) return 1 ;;
  esac
}

# One line: see `look_at_pod`. Only its last field is free text.
# shellcheck disable=SC2016 # The variables are the template's.
pod_template='
{{- if not $name}}{{$name = (index .spec.containers 0).name}}
  {{- with .metadata.annotations}}{{with index . "kubectl.kubernetes.io/default-container"}}
    {{- $name = .}}{{end}}{{end}}{{end}}
{{- $state := "unstarted"}}{{$code := ""}}{{$reason := ""}}{{$message := ""}}
{{- range .status.conditions}}{{if and (eq .type "PodScheduled") (eq .status "False")}}
  {{- $reason = .reason}}{{$message = .message}}{{end}}{{end}}
{{- range .status.containerStatuses}}{{if eq .name $name}}{{range $key, $facts := .state}}
  {{- $state = $key}}{{$reason = $facts.reason}}{{$message = $facts.message}}
  {{- if eq $key "terminated"}}{{$code = $facts.exitCode}}{{end}}{{end}}{{end}}{{end}}
{{- if .status.reason}}{{$reason = .status.reason}}{{$message = .status.message}}{{end}}
{{- .metadata.uid}}|{{with .metadata.labels}}{{or (index . "holdfast.machine") ""}}{{end}}|
{{- if .metadata.deletionTimestamp}}Deleting{{else}}{{.status.phase}}{{end}}|
{{- if .spec.activeDeadlineSeconds}}{{.status.startTime}}+{{.spec.activeDeadlineSeconds}}{{end}}|
{{- .spec.restartPolicy}}|{{len .spec.containers}}|{{$state}}|{{$code}}|
{{- or $reason ""}}|{{or $message ""}}'

# Sets `phase`, which may also be Absent or Deleting, and the facts of the container. Fails if the
# cluster did not tell.
# shellcheck disable=SC2034 # The backends' scripts read them.
look_at_pod() {
  if ! ask get pod "$pod" "--output=go-template={{\$name := \"$container\"}}$pod_template"; then
    is_not_found || return
    answer='||Absent'
  fi
  IFS='|' read -r uid label phase deadline policy containers state exit_code reason message <<END
$(printf %s "$answer" | tr '\n' ' ')
END
  why=$reason${message:+: $message}
}

# Starts the runner in the pod. If kubectl can't, `judge_pod` says why from the pod's status.
enter_pod() {
  {
    said=$(kube exec --stdin --quiet "$pod" ${container:+"--container=$container"} \
      -- sh -c "$runner" 2>&1 >&3 3>&-)
  } 3>&1
  ended=$?
  exec_said=$said
  printf '%s\n' "$said" >&2
  refuse_known_trouble
  case $said in
  *'"sh": executable file not found'*) refuse permanent "the container has no 'sh'" ;;
  *'is not valid for pod'* | *'container '*' not found in pod'*)
    refuse permanent "pod $pod has no container '$container'"
    ;;
  *'(NotFound)'* | *'completed pod'* | *'host assigned'* | *'unable to upgrade connection'* | \
    *'container not found'* | *'container is in CONTAINER_'* | *'failed to exec in container'*)
    look_at_pod || give_up
    judge_pod
    explain passing "$exec_said"
    ;;
  esac
  # kubectl also exits with 1 when its own connection breaks, which is no failure of the interpreter.
  case $ended:$exec_said in
  1:*'command terminated with exit code'*) ;;
  1:*) exit 255 ;;
  esac
  exit "$ended"
}
