# shellcheck shell=bash
# Makes a Clang with its own OpenMP runtime. Debian's libomp packages conflict with each other, so
# installing one would remove the machine's. Needs project.sh, packages.sh and suite.sh.

# Clang finds its headers, libraries and tools from the real path of its own file. So the tree has
# copies of the few programs that look, which are small, and links to all the rest.
mirror_installed_clang() {
  local installed=/usr/lib/llvm-$1 home=$2 name
  mkdir -p "$home"/{bin,lib}
  ln -s clang "$home/bin/clang++"
  ln -s clang "$home/bin/clang-$1"
  for name in clang{,-linker-wrapper,-nvlink-wrapper}; do
    [[ ! -e $installed/bin/$name ]] || cp "$installed/bin/$name" "$home/bin/"
  done
  for name in bin lib; do
    cp --archive --symbolic-link --no-clobber "$installed/$name" "$home/"
  done
}

# Unpacks the named packages into folder $1, from the machine's own lists if they are current.
unpack_from_bookworm() {
  local root=$1 package
  shift
  mkdir -p "$root/archives"
  if (cd "$root/archives" && apt-get -qq download "$@" </dev/null &>/dev/null); then
    for package in "$root"/archives/*.deb; do
      dpkg-deb --extract "$package" "$root"
    done
  else
    install_packages debian-archive-keyring
    open_suite bookworm
    for package; do
      unpack_package "$package" "$root" || fail "can't download $package"
    done
  fi
  rm -rf "$root"/{archives,usr/share}
}

check_clang() {
  local program=$1/check
  cat >"$program.c" <<'END'
#include <omp.h>
int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  return on_host;
}
END
  "$1/bin/clang" -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu "$program.c" -o "$program" &&
    LD_LIBRARY_PATH=$1/lib "$program" && rm "$program" "$program.c"
}

# $1 is a name such as clang-19.
build_clang_tree() (
  version=${1#*-}
  tree=$toolchains/$1
  home=root/usr/lib/llvm-$version
  runtime=("libomp-$version-dev" "libomp5-$version")
  # Debian 12 has no libomp later than 19's.
  ((version < 21)) || runtime=("libomp-$version-dev" libomp5-19 "liboffload-$version"{,-dev})
  install_packages "$1" {clang-tools,lld,llvm}-"$version" rocm-device-libs
  stamp="recipe 1 for $(dpkg-query --show --showformat='${Version}' "$1" || true)"
  lock "$1"
  if [[ ! -f $tree/complete || $(<"$tree/complete") != "$stamp" ]]; then
    say "fetching the OpenMP runtime of $1"
    suite_state=
    trap 'rm -rf "$suite_state"' EXIT
    rm -rf "$tree"
    unpack_from_bookworm "$tree/root" "${runtime[@]}"
    mirror_installed_clang "$version" "$tree/$home"
    ln -s "$home"/{bin,lib} "$tree/"
    check_clang "$tree" ||
      fail "$1 was unpacked, but can't build and run an offload program"
    echo "$stamp" >"$tree/complete"
  fi
  say "$1 is in $tree"
)
