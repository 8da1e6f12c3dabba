# shellcheck shell=bash
# shellcheck disable=SC2154 # project.sh sets `project`
# For the scripts that try an installation as a user would. Needs project.sh.

# Makes a temporary folder with a copy of the examples, and goes there.
begin_trial() {
  unset LD_LIBRARY_PATH LD_PRELOAD OMP_TARGET_OFFLOAD
  export GANGWAY_CACHE_DIR=off
  place=$(realpath "$(mktemp -d)")
  trap 'rm -rf "$place"' EXIT
  cp -r "$project/examples" "$place"
  cd "$place" || exit
}

# Runs a command, with its output in the file `log`, which is shown if it fails.
quietly() { "$@" >log 2>&1 || fail "this failed: $*"$'\n'"$(tail -n 40 log)"; }

expect() { grep -qF -e "$1" log || fail "the output lacks '$1':"$'\n'"$(tail -n 40 log)"; }

# expect_jacobi PREFIX COMMAND...: Jacobi gives the host's answer from a software device, and every
# part of Gangway that it loads lies in PREFIX.
expect_jacobi() {
  local prefix=$1 answer file
  shift
  OMP_TARGET_OFFLOAD=disabled quietly "$@" 32 10
  expect 'ran on: host'
  answer=$(grep '^result: ' log)

  rm -f loaded.*
  GANGWAY_LOG=debug LD_DEBUG=files LD_DEBUG_OUTPUT=$place/loaded quietly "$@" 32 10
  expect 'Gangway software device'
  expect 'gangway: debug: launch'
  expect 'ran on: device'
  expect "$answer"
  sed -En 's/.*calling init: (.*\/lib(gangway|gomp-plugin|cuda)[^/]*)$/\1/p' loaded.* >log
  expect libgangway.so
  while read -r file; do
    [[ $(realpath "$file") == "$prefix"/* ]] || fail "Jacobi loaded $file, which is not in $prefix"
  done <log
}
