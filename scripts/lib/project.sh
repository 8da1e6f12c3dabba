# shellcheck shell=bash
# Where things are kept, and how a job reports. Sourced by every job.

# shellcheck disable=SC2034 # read by the scripts that source this file
{
  project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
  toolchains=$(realpath -m \
    "${GANGWAY_TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/gangway/toolchains}")
}

say() { printf 'dev: %s\n' "$*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Waits until no other job is changing the folder $toolchains/$1, and holds it until exit.
lock() {
  mkdir -p "$toolchains" || fail "can't create $toolchains; set GANGWAY_TOOLCHAINS to another folder"
  exec 9>"$toolchains/.$1.lock"
  flock 9
}

# The folder that holds NCCL's header and library, or the one into which `setup` fetches them.
nccl_home() {
  local root
  for root in "${NCCL_HOME:-}" "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr; do
    if [[ -n $root && -f $root/include/nccl.h ]]; then
      echo "$root"
      return
    fi
  done
  echo "$toolchains/nccl"
}
