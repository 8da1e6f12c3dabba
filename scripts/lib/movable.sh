# shellcheck shell=bash
# shellcheck disable=SC2154 # project.sh sets $project and $toolchains
# Lets programs from the toolchain trees run on another machine, with their stock runtimes. Needs
# project.sh.

usual_architecture() {
  local capability
  capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) || capability=
  [[ $capability =~ ^([0-9]+)\.([0-9]) ]] && echo "sm_${BASH_REMATCH[1]}${BASH_REMATCH[2]}" || echo sm_90
}

# add_gcc_runtime FOLDER
# GCC 14's libgomp needs a newer C library than Debian 12's, so its programs bring that too.
add_gcc_runtime() {
  local tree=$toolchains/gcc-14
  mkdir -p "$1"/{stock,stock-gcn}
  # NVIDIA's driver links the three that are now empty.
  cp "$tree"/lib/{ld-linux-x86-64.so.2,lib{c,m}.so.6,lib{gomp,gcc_s}.so.1} \
    "$tree"/lib/{libdl.so.2,libpthread.so.0,librt.so.1} "$1/"
  cp "$tree"/stock/{libgomp-plugin-nvptx.so.1,no-gcn/*} "$1/stock/"
  cp "$tree/stock/gcn/libgomp-plugin-gcn.so.1" "$1/stock-gcn/"
  patchelf --set-rpath "\$ORIGIN/stock:\$ORIGIN" "$1/libgomp.so.1"
}

# make_gcc_program_movable FOLDER/PROGRAM
# Its runtime is in FOLDER/lib. A program names its loader by path, and this one's is relative: it
# must be started in the folder above FOLDER.
make_gcc_program_movable() {
  patchelf --set-interpreter "$(basename "$(dirname "$1")")/lib/ld-linux-x86-64.so.2" "$1"
  patchelf --force-rpath --set-rpath "\$ORIGIN/lib" "$1"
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
