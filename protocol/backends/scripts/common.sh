# shellcheck shell=sh disable=SC2154
# Comes before each backend's script. tool_script.hpp lists the variables and the verdicts.

# refuse VERDICT WORDS...: ends the command, which is known not to have started the runner.
refuse() {
  report refused "$@"
}

# explain VERDICT WORDS...: the same, for a command that may have started it.
explain() {
  report failed "$@"
}

report() {
  printf '\nhf1-%s\n' "$(printf %s "$*" | tr '\r\n' '  ')" >&2
  exit 1
}

# refuse_python PLACE CODE WORDS: the interpreter ended before it could keep the machine.
refuse_python() {
  set -- "$1" "$2" "$(last_words "$3")"
  case $2:$3 in
  # A loader that misses a library also exits with 127, but there the interpreter exists.
  *'shared librar'*) ;;
  126:* | 127:*) refuse no_python "no Python at '$python' $1 (set --python)${3:+: $3}" ;;
  esac
  refuse start_failed "'$python' $1 ended before it answered (exit code $2)${3:+: $3}"
}

# Python follows the cause of a failed start with a dump of its threads.
last_words() {
  printf '%s\n' "$1" | grep -o 'Fatal Python error.*' || printf '%s\n' "$1" | grep . | tail -n 2
}

need() {
  for tool; do
    command -v "$tool" >/dev/null || refuse permanent "'$tool' is not installed, or not on PATH"
  done
}
