# Shared by install, uninstall and build-deb. Moves to the root of the checkout.
started_in=$PWD
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
umask 022

library=lib/pyroclast/libpyroclast_icd.so

# Where the programs to package are. --from names a build that already exists.
build=

absolute() {
  (cd "$started_in" && realpath -ms -- "$1")
}

bad_usage() {
  echo "$usage" >&2
  exit 2
}

# Sets `prefix`, `vendors`, `build`, and `privileged`: the command that goes before whatever writes there.
read_arguments() {
  local system=1
  prefix=/usr/local
  while (($#)); do
    case $1 in
      --user) prefix=$HOME/.local system=0 ;;
      --prefix=?*) prefix=$(absolute "${1#*=}") system=0 ;;
      --prefix) (($# > 1)) || bad_usage; prefix=$(absolute "$2") system=0; shift ;;
      --from) (($# > 1)) || bad_usage; build=$(absolute "$2"); shift ;;
      -h | --help) echo "$usage"; exit ;;
      *) bad_usage ;;
    esac
    shift
  done
  if ((system)); then
    vendors=/etc/OpenCL/vendors privileged=as_root
  else
    vendors=$prefix/etc/OpenCL/vendors privileged=command
  fi
}

is_known_debian() {
  grep -Eqs '^VERSION_CODENAME=(bookworm|trixie)' /etc/os-release
}

build_release() {
  [[ -z $build ]] || return 0
  # Package names differ elsewhere; there the build says what is missing.
  if is_known_debian && [[ $privileged == as_root || $EUID == 0 ]]; then
    install_driver_packages
  fi
  step "Building"
  cargo build --release --locked -p pyroclast -p pyroclast-icd
  build=$target/release
}

# Goes before the command of a build for another processor.
emulator=()

built_command() {
  "${emulator[@]}" "$build/pyroclast" "$@"
}

# Lays out every installed file but the .icd under the prefix $1.
stage() {
  install -Dm755 "$build/pyroclast" "$1/bin/pyroclast"
  install -Dm644 "$build/libpyroclast_icd.so" "$1/$library"
  install -Dm644 -t "$1/share/doc/pyroclast" LICENSE docs/*.md
  mkdir -p "$1"/share/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
  built_command man-pages "$1/share/man/man1"
  built_command completions bash >"$1/share/bash-completion/completions/pyroclast"
  built_command completions zsh >"$1/share/zsh/site-functions/_pyroclast"
  built_command completions fish >"$1/share/fish/vendor_completions.d/pyroclast.fish"
}

make_scratch_folder() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}
