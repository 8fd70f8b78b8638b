# shellcheck shell=sh disable=SC2154,SC2034 # The variables are shared with kubectl.sh.
# k8s://NAMESPACE/POD[/CONTAINER]: a pod that somebody else looks after.

pod=${address#*/}
container=
case $pod in
*/*) container=${pod#*/} pod=${pod%/*} ;;
esac

# A kernel that was there is lost, and no new one can be started.
refuse_gone() {
  [ "$use" != make ] || refuse permanent "$@"
  refuse removed "$@"
}

judge_pod() {
  case $phase/$policy/$state/$exit_code in
  Absent/*) refuse_gone "there is no pod $pod in namespace $namespace: it was deleted, or never made" ;;
  Deleting/*) refuse_gone "pod $pod is being deleted" ;;
  Succeeded/* | Failed/*) refuse_gone "pod $pod has ended (${why:-$phase})" ;;
  */Never/terminated/* | */OnFailure/terminated/0)
    refuse_gone "the container in pod $pod has ended ($why)"
    ;;
  */terminated/*) refuse pending "the container in pod $pod is restarting ($why)" ;;
  */running/*) return ;;
  esac
  # A pod that is on its way is worth the wait.
  case $reason in
  '' | ContainerCreating | PodInitializing) refuse pending "pod $pod is starting${why:+ ($why)}" ;;
  CrashLoopBackOff) refuse stuck "the container in pod $pod is waiting to restart ($why)" ;;
  *) refuse stuck "pod $pod is pending ($why)" ;;
  esac
}

enter_context
enter_pod
