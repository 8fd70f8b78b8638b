#!/usr/bin/env bash
# Tries tools/run, tools/test and tools/packages on a tiny project, with a stand-in for dpkg and apt.
set -euo pipefail

tools=$(readlink -f "$(dirname "$0")/../../../tools")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
project="$scratch/it's a project"
mkdir -p "$project/tools" "$scratch/bin" "$scratch/elsewhere"
cp "$tools"/{run,test,packages,build.sh} "$project/tools"
cd "$scratch/elsewhere"

cat >"$project/CMakeLists.txt" <<'END'
cmake_minimum_required(VERSION 3.25)
project(tiny NONE)
add_custom_command(OUTPUT "${CMAKE_BINARY_DIR}/holdfast" DEPENDS program COMMENT "compiling"
                   COMMAND cat COMMAND cp ../program holdfast)
add_custom_target(everything ALL DEPENDS "${CMAKE_BINARY_DIR}/holdfast")
if(HOLDFAST_TESTS)
  enable_testing()
  add_test(NAME skips COMMAND echo "skipped: no such rig")
  add_test(NAME fails COMMAND false)
endif()
END
cat >"$project/program" <<'END'
#!/bin/sh
echo "${PWD##*/}|$1|$(cat)"
END
cat >"$scratch/bin/dpkg-query" <<'END'
#!/bin/sh
for package; do
  [ "$package" = "${MISSING-}" ] || printf 'installed:%s ' "$package"
done
END
# The real installation writes under /usr, so the copy is sent down the path of a user without root.
sed -i 's/EUID == 0/0/' "$project/tools/packages"
printf '#!/bin/sh\ncat\nexit 1\n' >"$scratch/bin/sudo"
printf '#!/bin/sh\nexit 1\n' >"$scratch/bin/apt-get"
chmod +x "$project/program" "$scratch"/bin/*
PATH=$scratch/bin:$PATH

# Takes what should be true, a pattern, and the text that must match it.
expect() {
  # shellcheck disable=SC2053 # It is a pattern.
  [[ $3 == $2 ]] || { printf 'not true: %s\nwanted: %s\ngot: %s\n' "$1" "$2" "$3" && exit 1; }
}

expect "a package that can't be installed is named, and stdin is left unread" \
  "*installing missing packages: cmake*apt-get install cmake?failed?input" \
  "$(echo input | { MISSING=cmake "$project/tools/run" 2>&1 || echo failed && cat; })"

echo one | "$project/tools/run" 'a b' >first 2>first.log &
echo two | "$project/tools/run" '' >second 2>second.log
wait $!
expect "two first runs at once keep their directory, arguments, stdin and stdout" \
  "elsewhere|a b|one?elsewhere||two" "$(cat first second)"
expect "they build once" 1 "$(cat first.log second.log | grep -c compiling)"
expect "a run with nothing to build says nothing" "elsewhere||" "$("$project/tools/run" 2>&1 </dev/null)"

output=$("$project/tools/test" -R skips 2>&1)
expect "a skip is told with its reason" "*skipped: no such rig (1, such as skips)" "$output"
expect "testing after running rebuilds nothing" "" "$(grep compiling <<<"$output")"
expect "a failed test fails the script" "*failed" "$("$project/tools/test" 2>&1 || echo failed)"

cp -a "$project" "$scratch/copy"
echo 'echo changed' >>"$scratch/copy/program"
expect "a copy builds its own sources" "*changed" "$("$scratch/copy/tools/run" 2>/dev/null </dev/null)"

rm "$project/program"
expect "a failed build does not run the old program" failed \
  "$("$project/tools/run" 2>/dev/null </dev/null || echo failed)"
