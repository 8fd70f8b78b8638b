# shellcheck shell=bash disable=SC2034
# Where the clusters' programs are, and which of them each cluster needs.

kubernetes_version=1.34
kubernetes_prefix=${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/holdfast-tests/kubernetes-$kubernetes_version
kubernetes_programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl)
box_programs=(unshare setpriv setsid mount ip hostname tini /usr/bin/python3)
k8s_programs=("${kubernetes_programs[@]}" containerd ctr runc openssl busybox dash
  /usr/lib/cni/loopback)
slurm_programs=(munged mungekey slurmctld slurmd sbatch srun)

# The prefix comes first, so that kubectl is of the same version as the server.
PATH=$kubernetes_prefix/bin:$PATH:/usr/sbin:/sbin

first_missing() {
  local program
  for program; do
    if ! command -v "$program" >/dev/null; then
      echo "$program"
      return
    fi
  done
}
