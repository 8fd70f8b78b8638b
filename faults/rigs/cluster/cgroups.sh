# shellcheck shell=bash
# The cgroup that holds a cluster, in every hierarchy of cgroup v1.

# Prints the directory of each hierarchy, and its controllers. The unified one has none.
hierarchies() {
  local controllers name
  while IFS=: read -r _ controllers _; do
    name=${controllers#name=}
    if [[ -d /sys/fs/cgroup/${name:=unified} ]]; then
      echo "/sys/fs/cgroup/$name $controllers"
    fi
  done </proc/self/cgroup
}

make_cgroup() {
  local hierarchy file
  while read -r hierarchy _; do
    mkdir "$hierarchy/$1"
  done < <(hierarchies)
  for file in cpuset.cpus cpuset.mems; do
    cat "/sys/fs/cgroup/cpuset/$file" >"/sys/fs/cgroup/cpuset/$1/$file"
  done
  echo 8G >"/sys/fs/cgroup/memory/$1/memory.limit_in_bytes"
  # As one group, a whole cluster would otherwise get no more than a single busy process beside it.
  echo 4096 >"/sys/fs/cgroup/cpu/$1/cpu.shares"
}

join_cgroup() {
  local hierarchy
  while read -r hierarchy _; do
    echo "$BASHPID" >"$hierarchy/$1/cgroup.procs"
  done <<<"$(hierarchies)"
}

# In a new cgroup namespace, fresh mounts show only the cluster's own cgroup, as their root.
remount_cgroups() {
  local found hierarchy controllers controller
  found=$(hierarchies)
  umount --recursive /sys/fs/cgroup
  mount -t sysfs sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while read -r hierarchy controllers; do
    mkdir "$hierarchy"
    case $controllers in
      "") mount -t cgroup2 cgroup2 "$hierarchy" ;;
      name=*) mount -t cgroup -o "none,$controllers" cgroup "$hierarchy" ;;
      *) mount -t cgroup -o "$controllers" cgroup "$hierarchy" ;;
    esac
    [[ $controllers == *,* ]] || continue
    for controller in ${controllers//,/ }; do
      ln -s "$controllers" "/sys/fs/cgroup/$controller"
    done
  done <<<"$found"
}
