# shellcheck shell=bash
# Shell functions for the tests of the command.

# exits STATUS COMMAND...: leaves both outputs in the file `output`.
exits() {
  local wanted=$1 status=0
  shift
  "$@" >output 2>&1 || status=$?
  [[ $status == "$wanted" ]] || { cat output && false; }
}

# says STATUS TEXT COMMAND...
says() {
  local status=$1 text=$2
  shift 2
  exits "$status" "$@" && printed "$text"
}

printed() { grep -qF -- "$1" output || { cat output && false; }; }

# refuses TEXT COMMAND...: an error message, and status 2.
refuses() { says 2 "$@" && printed 'gangway: error: '; }

# finds SUMMARY COMMAND...: doctor gives this one reason, with cause and cure.
finds() {
  says 1 "no: $1" "${@:2}" && printed '  cause: ' && printed '  cure:  ' &&
    { [[ $(grep -c '^no: \|^yes: ' output) == 1 ]] || { cat output && false; }; }
}

# machine [gpu] [module] [NODE...]: makes the files of a machine, and has Gangway read them.
machine() {
  export GANGWAY_SYSTEM_ROOT=$PWD/machine
  local part card=machine/sys/bus/pci/devices/0000:01:00.0
  rm -rf machine
  mkdir -p machine/dev machine/sys/module/nvidia "$card"
  for part; do
    case $part in
      gpu) echo 0x10de >"$card/vendor" && echo 0x030200 >"$card/class" ;;
      module) echo 580.65.06 >machine/sys/module/nvidia/version ;;
      *) : >"machine/dev/$part" ;;
    esac
  done
}

sound_machine() { machine gpu module nvidiactl nvidia0 nvidia-uvm; }

# amd_machine VERSION [NODE...]: likewise, with one AMD GPU that the kernel lists; 90010 is gfx90a.
amd_machine() {
  local nodes=machine/sys/class/kfd/kfd/topology/nodes
  machine
  mkdir -p "$nodes"/{0,1} machine/sys/module/amdgpu machine/dev/dri
  printf 'cpu_cores_count 8\nsimd_count 0\ngfx_target_version 0\n' >"$nodes/0/properties"
  printf 'simd_count 440\ngfx_target_version %s\ndrm_render_minor 128\n' "$1" >"$nodes/1/properties"
  (cd machine/dev && touch present "${@:2}")
}

# json EXPRESSION: a Python expression that must hold for `it`, the JSON in `output`.
json() { python3 -c "import json; it = json.load(open('output')); assert ($1), it"; }
