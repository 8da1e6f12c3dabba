# shellcheck shell=bash
# Downloads packages of another Debian suite, without root and without touching the machine's own
# apt state. apt checks signatures and hashes as usual. Needs project.sh.

debian_mirror() {
  local mirror=${DEBIAN_MIRROR:-} release
  for release in bookworm trixie stable oldstable testing sid unstable; do
    # shellcheck disable=SC2016 # apt expands $(REPO_URI)
    [[ -n $mirror ]] || mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
      "Release: $release" 'Component: main' 'Created-By: Packages' | sed -n 1p)
  done
  [[ -n $mirror ]] ||
    fail "apt's sources name no Debian mirror; set DEBIAN_MIRROR to the address of one"
  echo "$mirror"
}

# Reads the package list of suite $1 into the new folder $suite_state, which the caller removes.
# $2 is deb-src for the list of source packages.
open_suite() {
  local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  have apt-get || fail "fetching Debian's packages needs apt-get"
  [[ -r $keyring ]] || fail "$keyring is missing; install debian-archive-keyring"
  mirror=$(debian_mirror)
  suite_state=$(mktemp -d -t gangway-apt.XXXXXX)
  chmod 755 "$suite_state" # under root, apt downloads as the user _apt
  mkdir -p "$suite_state"/{lists/partial,archives/partial,nothing}
  : >"$suite_state/status"
  echo "${2:-deb} [signed-by=$keyring] $mirror $1 main" >"$suite_state/sources.list"
  # The machine's proxy settings stay in force; its hooks, pins and extra indexes don't.
  cat >"$suite_state/apt.conf" <<EOF
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
APT::Architectures { "$(dpkg --print-architecture)"; };
APT::Install-Recommends "false";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::State "$suite_state";
Dir::State::lists "$suite_state/lists";
Dir::State::status "$suite_state/status";
Dir::Cache "$suite_state";
Dir::Cache::archives "$suite_state/archives";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::sourcelist "$suite_state/sources.list";
Dir::Etc::sourceparts "$suite_state/nothing";
Dir::Etc::preferences "$suite_state/nothing/preferences";
Dir::Etc::preferencesparts "$suite_state/nothing";
Debug::NoLocking "true";
EOF
  suite_apt update --error-on=any ||
    fail "can't read Debian $1 from $mirror; if a key is missing, update debian-archive-keyring"
}

suite_apt() { apt-get -c "$suite_state/apt.conf" -qq "$@" </dev/null; }

# Puts the named packages, and all that they depend on, into $suite_state/archives.
download_with_dependencies() {
  suite_apt install --download-only "$@" >/dev/null || fail "can't download $*"
}

# Unpacks package $1 alone into folder $2.
unpack_package() {
  (cd "$suite_state/archives/partial" && suite_apt download "$1" &&
    dpkg-deb --extract "$1"_*.deb "$2")
}
