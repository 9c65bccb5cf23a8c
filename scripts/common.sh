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

# What building and running the driver needs.
install_driver_packages() {
  command -v cargo >/dev/null || die "cargo is not on PATH; install Rust first"
  install_packages gcc libc6-dev clang-15 llvm-spirv-15 libclc-15 libvulkan1 mesa-vulkan-drivers \
    ocl-icd-libopencl1 ocl-icd-opencl-dev clinfo
}
