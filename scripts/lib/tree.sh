# shellcheck shell=bash disable=SC2154 # the caller sets $staging, $tree and $suite_state
# Makes the packages of a later Debian suite into a tree whose compilers run on this machine. It is
# put together in $staging, but every path written into it is that of $tree.

triplet=x86_64-linux-gnu
libraries=root/usr/lib/$triplet
loader=ld-linux-x86-64.so.2

unpack() {
  local link
  mkdir -p "$staging/root"
  # Largest first, so that the cores finish together.
  find "$suite_state/archives" -maxdepth 1 -name '*.deb' -printf '%s %p\0' | sort -znr |
    cut -zd' ' -f2- | xargs -0 -P "$(nproc)" -I{} dpkg-deb --extract {} "$staging/root"
  rm -rf "$staging"/root/usr/share/{doc,info,locale,man}
  ln -s usr/lib usr/lib64 "$staging/root/"
  while IFS= read -rd '' link; do
    ln -sfnr "$staging/root$(readlink "$link")" "$link"
  done < <(find "$staging/root" -type l -lname '/*' -print0)
}

# The compilers need a newer C library than the machine's, so they get the tree's loader. Their
# DT_RPATH also serves the libraries that they load, unless those have a DT_RUNPATH of their own.
# The arguments are the folders of programs, besides LLVM's.
retarget_compilers() {
  local file llvm=("$staging"/root/usr/lib/llvm-*)
  local path=$tree/$libraries:$tree/root/usr/lib/${llvm[0]##*/}/lib
  while IFS= read -rd '' file; do
    patchelf --print-interpreter "$file" &>/dev/null || continue
    patchelf --set-interpreter "$tree/$libraries/$loader" --force-rpath --set-rpath "$path" "$file"
  done < <(find "$@" "${llvm[0]}/bin" -type f -executable -print0)
  while IFS= read -rd '' file; do
    [[ -z $(patchelf --print-rpath "$file" 2>/dev/null) ]] || patchelf --remove-rpath "$file"
  done < <(find "$staging/$libraries" "${llvm[0]}/lib" -maxdepth 1 -type f -name '*.so*' -print0)
}
