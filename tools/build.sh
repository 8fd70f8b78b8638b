# shellcheck shell=bash
# What the scripts in this folder share. They set `root` and source this file.

build=${root:?}/build

# Runs a command alone in the build tree, away from the caller's stdin and stdout.
in_build_tree() (
  exec </dev/null >&2
  mkdir -p "$build"
  exec 9>"$build/.lock"
  if ! flock --wait 1 9; then
    echo "holdfast: waiting for another build to finish"
    flock 9
  fi
  "$@"
)

# Asks dpkg only when the list or the installed packages have changed.
need_packages() {
  local stamp="$build/.packages $*"
  if [[ ! $stamp -nt $root/tools/packages || ! $stamp -nt /var/lib/dpkg/status ]]; then
    "$root/tools/packages" "$@"
    touch "$stamp"
  fi
}

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt" 2>/dev/null; }

# Takes ON if the tests are needed. Once on they stay on, so switching scripts rebuilds nothing.
configure() {
  local options=(-S "$root" -B "$build" "-DHOLDFAST_TESTS=$1" --log-level=WARNING)
  # A tree that was copied or moved would go on building the sources in the old place.
  if [[ ! -f $build/build.ninja || ! $(cached CMAKE_HOME_DIRECTORY) -ef $root ]]; then
    options+=(--fresh -G Ninja)
  elif [[ $1 == OFF || $(cached HOLDFAST_TESTS) == ON ]]; then
    return
  fi
  echo "holdfast: configuring $build"
  cmake "${options[@]}"
}

# Says nothing when there is nothing to do.
build_target() {
  # Relative paths let other copies of the tree, such as the FetchContent test's, share the cache.
  CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root} ninja -C "$build" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$1" |
    sed -u -E '/^ninja: (Entering directory|no work to do)|Re-checking globbed directories/d'
}
