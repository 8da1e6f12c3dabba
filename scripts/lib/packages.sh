# shellcheck shell=bash
# Installs this machine's own Debian packages. Needs project.sh.

# Installs those of the named packages that are missing, as root or through sudo.
install_packages() {
  local package missing=() as_root=()
  if ! have dpkg-query || ! have apt-get; then
    say "this is not a Debian system; assuming that it has the equivalents of: $*"
    return
  fi
  for package; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -x installed >/dev/null || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local advice="ask an administrator to run:
  apt-get update && apt-get install --no-install-recommends ${missing[*]}"
  if ((EUID != 0)); then
    # sudo may ask for a password only where someone can type it.
    if have sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; then
      as_root=(sudo)
    else
      fail "packages are missing, and installing them needs root or sudo; $advice"
    fi
  fi

  say "installing ${missing[*]}"
  local log apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get --quiet -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
  # A broken third-party source fails the update, but leaves Debian's own lists usable.
  log=$({
    "${apt[@]}" update || true
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
  } 2>&1 </dev/null) || {
    tail -n 30 <<<"$log" >&2
    fail "apt-get could not install the packages (their names are Debian 12's); $advice"
  }
}
