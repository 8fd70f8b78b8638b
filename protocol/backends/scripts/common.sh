# shellcheck shell=sh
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

need() {
  for tool; do
    command -v "$tool" >/dev/null || refuse permanent "'$tool' is not installed, or not on PATH"
  done
}
