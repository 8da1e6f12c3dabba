# shellcheck shell=bash
# Shell functions for the tests of installed trees and linked programs.
# shellcheck source=lit-tests/product/command/Inputs/helpers.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../command/Inputs/helpers.sh"

# install_and_move BUILD PREFIX: leaves an installation at a place that it was not installed to.
install_and_move() {
  cmake --install "$1" --prefix "$PWD/first place" >/dev/null && mv "first place" "$2"
}

# bare PREFIX COMMAND...: the software drivers stand in for a machine's own, and nothing but the
# command's link or the caller's variables can lead to Gangway's plugins.
bare() {
  local drivers=$1/lib/gangway/simulator
  GANGWAY_LOG=debug LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$drivers/cuda:$drivers/hsa \
    "${@:2}"
}

# through_gangway PREFIX COMMAND...: it succeeds, and Gangway launched a kernel.
through_gangway() { says 0 'gangway: debug: launch' bare "$@"; }

# without_gangway PREFIX COMMAND...: it succeeds on the compiler's own runtime.
without_gangway() {
  # GCC's own gcn plugin ends the program where an HSA runtime finds no AMD GPU.
  HSA_RUNTIME_LIB=/nonexistent exits 0 bare "$@" && { ! grep gangway: output; }
}
