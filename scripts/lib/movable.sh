# shellcheck shell=bash
# shellcheck disable=SC2154 # project.sh sets $project and $toolchains
# Lets programs from the toolchain trees run on another machine, with their stock runtimes. Needs
# project.sh.

usual_architecture() {
  local capability
  capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) || capability=
  [[ $capability =~ ^([0-9]+)\.([0-9]) ]] && echo "sm_${BASH_REMATCH[1]}${BASH_REMATCH[2]}" || echo sm_90
}

# make_gcc_programs_movable HOME FOLDER
# GCC 14's libgomp needs a newer C library than Debian 12's, so the programs in HOME/FOLDER bring
# that too. A program names its loader by path, so they must be started in HOME.
# shellcheck disable=SC2016 # the loader expands $ORIGIN
make_gcc_programs_movable() {
  local tree=$toolchains/gcc-14 folder=$1/$2 program
  for program in "$folder"/*; do
    patchelf --set-interpreter "$2/lib/ld-linux-x86-64.so.2" "$program"
    patchelf --force-rpath --set-rpath '$ORIGIN/lib' "$program"
  done
  mkdir -p "$folder/lib/stock"
  # NVIDIA's driver links the three that are now empty.
  cp "$tree"/lib/{ld-linux-x86-64.so.2,lib{c,m}.so.6,lib{gomp,gcc_s}.so.1} \
    "$tree"/lib/{libdl.so.2,libpthread.so.0,librt.so.1} "$folder/lib/"
  cp "$tree"/stock/{libgomp-plugin-nvptx.so.1,no-gcn/*} "$folder/lib/stock/"
  patchelf --set-rpath '$ORIGIN/stock:$ORIGIN' "$folder/lib/libgomp.so.1"
}

# add_clang_runtime FOLDER
# LLVM's libomptarget links libLLVM, which with its dependencies has 190 MB. In its place goes a
# library with the functions that libomptarget calls, from the same release's static libraries.
add_clang_runtime() {
  local llvm=/usr/lib/llvm-19 needed
  mkdir -p "$1"
  cp "$toolchains"/clang-19/lib/{libomp.so.5,libomptarget.so.19.1} "$1/"
  mapfile -t needed < <(nm --dynamic --undefined-only "$1/libomptarget.so.19.1" |
    sed -n 's/.* \(.*\)@LLVM_19.1$/\1/p')
  g++ -shared -s -fuse-ld=lld -B"$llvm/bin" -o "$1/libLLVM.so.19.1" \
    -Wl,-soname,libLLVM.so.19.1,--gc-sections,-z,defs,--as-needed \
    -Wl,--version-script=<(echo "LLVM_19.1 { global: ${needed[*]/%/;} local: *; };") \
    "${needed[@]/#/-u}" "$llvm"/lib/libLLVM*.a -l:libz.so.1 -l:libzstd.so.1
  cp /usr/lib/x86_64-linux-gnu/{libz.so.1,libstdc++.so.6,libgcc_s.so.1} "$1/"
}

# Gives the cubins in a folder's programs the header that LLVM 19's runtime accepts.
rewrite_cubin_headers() {
  PYTHONPATH=$project/lit-tests/harness:/usr/lib/llvm-19/build/utils/lit python3 -B -c '
import pathlib, stock, sys
for folder in sys.argv[1:]:
    stock.rewrite_cubin_headers(pathlib.Path(folder))' "$@"
}

# make_clang_programs_movable FOLDER
# The twins in FOLDER/stock are for LLVM's own runtime.
# shellcheck disable=SC2016 # the loader expands $ORIGIN
make_clang_programs_movable() {
  local programs=("$1"/*)
  patchelf --set-rpath '$ORIGIN/lib:$ORIGIN/../lib' "${programs[@]}"
  install -D -t "$1/stock" "${programs[@]}"
  rewrite_cubin_headers "$1/stock"
  add_clang_runtime "$1/lib"
}
