# Shared by the scripts of this folder and by .ci/run. Moves to the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where the tools that Debian 12 lacks are kept, out of the system's way.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/pyroclast-test-tools
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

die() {
  echo "error: $*" >&2
  exit 1
}

step() {
  echo "==> [${SECONDS}s] $*"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  local missing=() package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  step "Installing ${missing[*]}"
  as_root apt-get -qq -o DPkg::Lock::Timeout=600 update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y -o DPkg::Lock::Timeout=600 --no-install-recommends install "${missing[@]}" >/dev/null
}

# The release's own version of LLVM, or 15 where that is older.
llvm_version() {
  local version
  apt-cache show clang >/dev/null 2>&1 || as_root apt-get -qq -o DPkg::Lock::Timeout=600 update >&2
  version=$(apt-cache depends clang | sed -n 's/^ *Depends: clang-\([0-9]*\)$/\1/p' | sed -n 1p)
  echo $((version > 15 ? version : 15))
}

# Debian 13 has one manifest for all architectures.
system_lavapipe() {
  local folder=/usr/share/vulkan/icd.d
  if [[ -f $folder/lvp_icd.json ]]; then echo $folder/lvp_icd.json; else echo "$folder/lvp_icd.$(uname -m).json"; fi
}

# Debian 12's lavapipe cuts long loops short.
has_old_lavapipe() {
  dpkg --compare-versions "$(dpkg-query -W -f '${Version}\n' mesa-vulkan-drivers | sed -n 1p)" lt 25
}

# What building and running the driver needs.
install_driver_packages() {
  command -v cargo >/dev/null || die "cargo is not on PATH; install Rust first"
  local llvm
  llvm=$(llvm_version)
  install_packages gcc libc6-dev "clang-$llvm" "libclc-$llvm" libvulkan1 mesa-vulkan-drivers \
    ocl-icd-libopencl1 ocl-icd-opencl-dev clinfo
}

# Unpacks lavapipe from bookworm-backports into the folder $1, and writes its Vulkan manifest to $2. The command $3 goes
# before whatever writes there. The system's Mesa and apt's sources stay as they are.
unpack_lavapipe25() (
  local folder=$1 manifest=$2 privileged=$3 mirror work
  install_packages mesa-vulkan-drivers patchelf
  step "Unpacking lavapipe 25 into $folder"
  mirror=$(debian_mirror)
  [[ $mirror ]] || { as_root apt-get -qq update && mirror=$(debian_mirror); }
  [[ $mirror ]] || die "apt has no source for Debian 12 (bookworm), so lavapipe 25 cannot be fetched"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial none
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm-backports main" >backports.list
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$work/backports.list" -o Dir::Etc::SourceParts="$work/none"
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download mesa-vulkan-drivers/bookworm-backports libdrm2/bookworm-backports
  for package in *.deb; do dpkg-deb --extract "$package" root; done
  cp root/usr/lib/*/libvulkan_lvp.so .
  cp -L root/usr/lib/*/libdrm.so.2 libdrm-backport.so
  # Under a name of its own, the newer libdrm can share a process with the system's, which lavapipe 22 loads.
  patchelf --set-soname libdrm-backport.so libdrm-backport.so
  patchelf --replace-needed libdrm.so.2 libdrm-backport.so libvulkan_lvp.so
  patchelf --set-rpath '$ORIGIN' libvulkan_lvp.so
  cat >manifest.json <<JSON
{
  "file_format_version": "1.0.1",
  "ICD": { "api_version": "1.4.305", "library_path": "$folder/libvulkan_lvp.so" }
}
JSON
  $privileged install -Dm644 -t "$folder" libvulkan_lvp.so libdrm-backport.so
  $privileged install -Dm644 manifest.json "$manifest"
)

# unpack_packages FOLDER ARCHITECTURE SUITES PACKAGE...: unpacks Debian packages, with all that they depend on, into a
# folder. The last of the suites is preferred. Nothing is installed.
unpack_packages() (
  local folder=$1 architecture=$2 suites=$3 mirror work suite package
  shift 3
  as_root apt-get -qq update
  mirror=$(debian_mirror)
  [[ $mirror ]] || die "apt has no source for Debian 12 or 13, so $* cannot be fetched"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p {lists,archives}/partial none
  touch status
  for suite in $suites; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >sources.list
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/none"
    -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work"
    -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" -o APT::Sandbox::User="$(id -un)"
    -o Acquire::Languages=none -o Debug::NoLocking=1)
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends -t "$suite" "$@" >/dev/null
  for package in archives/*.deb; do dpkg-deb --extract "$package" root; done
  mv root "$folder"
)

debian_mirror() {
  apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
    awk '$1 ~ /^(bookworm|trixie)$/ && $2 == "main" && !found++ { print $3 }'
}

system_lavapipe_manifest=/etc/vulkan/icd.d/pyroclast-lavapipe.json

# The driver leaves an old lavapipe out once Vulkan lists a newer one too.
install_system_lavapipe() {
  local folder=/usr/local/lib/pyroclast/lavapipe
  install_packages mesa-vulkan-drivers
  if has_old_lavapipe && ! [[ -f $system_lavapipe_manifest && -f $folder/libvulkan_lvp.so ]]; then
    unpack_lavapipe25 "$folder" "$system_lavapipe_manifest" as_root
  fi
}
