# Shared by the scripts in tools/ and .ci/. Each need_* function uses what is installed, and gets what is missing.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps=$root/.deps
build=${CULVERT_BUILD_DIR:-$root/build}
toolkit_options=()
export PATH=$deps/bin:$PATH

say() { echo "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }
has_gpu() { "$root/tools/lib/on-gpu" true >/dev/null; }
at_least() { printf '%s\n' "$2" "$1" | sort --version-sort --check=silent; }

# The help is the comment at the top of the calling script.
help_if_asked() {
  [[ ${1:-} == -h || ${1:-} == --help ]] || return 0
  sed -n '1d; /^#/!q; s/^# \?//p' "$0"
  exit 0
}

conda_tool() { command -v micromamba || command -v mamba || command -v conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}"; }

# from_conda NAME PACKAGE...: installs into .deps/NAME, unless that is done.
from_conda() {
  local prefix=$deps/$1
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]] || return 0
  say "Installing $* from conda-forge into $prefix"
  rm -rf "$prefix"
  mkdir -p "$deps"
  quietly "$(conda_tool)" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" ||
    die "That failed. On a machine that is offline, install these beforehand: $*"
  echo "$*" >"$prefix/.packages"
}

# from_system APT_PACKAGES DNF_PACKAGES: installs them as root, and names the command to anyone else.
from_system() {
  local command
  if have apt-get; then
    command="apt-get update -qq && apt-get install -qq -y --no-install-recommends $1"
  elif have dnf; then
    command="dnf install -y $2"
  else
    die "Install these with the system's package manager, then run this again: $1"
  fi
  ((EUID == 0)) || die "Something is missing. Install it, then run this again: sudo sh -c '$command'"
  say "Running: $command"
  DEBIAN_FRONTEND=noninteractive sh -c "$command" >&2
}

# get_program PROGRAM CONDA_PACKAGE APT_PACKAGE DNF_PACKAGE. Only that program goes on the PATH.
get_program() {
  if [[ -n $(conda_tool) ]]; then
    from_conda "$1" "$2"
    mkdir -p "$deps/bin"
    ln -sf "../$1/bin/$1" "$deps/bin/$1"
    hash -r
  else
    from_system "$3" "$4"
  fi
}

need_build_tools() {
  [[ -n ${CXX:-} ]] || have c++ || from_system g++ gcc-c++
  have ninja || get_program ninja ninja=1 ninja-build ninja-build
  have meson && at_least "$(meson --version)" 1.0 || get_program meson meson=1.12 meson meson
  at_least "$(meson --version)" 1.0 || die "This Meson is older than 1.0. Get a newer one: pipx install meson"
}

# The newest CUDA that we pin and that the driver can run.
cuda_for_driver() {
  local supported
  supported=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9][0-9.]*\).*/\1/p') || true
  if at_least "${supported:-13.0}" 13.0; then
    echo 13.0
  elif at_least "$supported" 12.8; then
    echo 12.8
  elif at_least "$supported" 12.4; then
    echo 12.4
  else
    die "This driver supports CUDA $supported, and Culvert needs 12.4. Update the NVIDIA driver."
  fi
}

# use_conda_toolkit VERSION
use_conda_toolkit() {
  local nvrtc platform
  platform=linux-$(uname -m | sed s/x86_//)
  from_conda "cuda-$1" "cuda-version=$1" cuda-cudart-dev "cuda-crt-dev_$platform" cuda-cccl cuda-nvrtc-dev \
    cuda-nvtx-dev libcurand-dev "libnvjitlink-dev=$1"
  nvrtc=("$deps/cuda-$1"/targets/*/lib/libnvrtc.so)
  export CUDA_HOME=$deps/cuda-$1 CULVERT_NVRTC=${nvrtc[0]}
  toolkit_options=("-Dtoolkit_include=$("$root/tools/lib/find-toolkit")")
}

# Kernels need CCCL beside the headers that the build needs.
has_toolkit() {
  local include
  include=$("$root/tools/lib/find-toolkit" 2>/dev/null) && [[ -d $include/cccl/cuda/std || -d $include/cuda/std ]]
}

need_toolkit() {
  local version
  has_toolkit && return
  version=$(cuda_for_driver)
  if [[ -n $(conda_tool) ]]; then
    use_conda_toolkit "$version"
    return
  fi
  # Distributions' own toolkits are too old or absent, so these come from NVIDIA's repository.
  local v=${version/./-}
  local parts="cuda-cudart-dev-$v cuda-crt-$v cuda-cccl-$v cuda-nvrtc-dev-$v cuda-nvtx-$v"
  parts+=" libcurand-dev-$v libnvjitlink-dev-$v"
  die "There is no CUDA toolkit (12.4 or later, with CCCL and NVRTC), and no micromamba, mamba or conda to get one.
Set CUDA_HOME if you have one. Otherwise install micromamba and run this again:
  \"\$SHELL\" <(curl -L https://micro.mamba.pm/install.sh)
or, with NVIDIA's package repository enabled:
  sudo $(have dnf && echo "dnf install ${parts//-dev-/-devel-}" || echo "apt-get install $parts")"
}

# need_library MODULE OLDEST CONDA_PACKAGE. Where there is no conda, Meson builds it from subprojects/.
need_library() {
  have pkg-config || get_program pkg-config pkg-config pkg-config pkgconf-pkg-config
  pkg-config --atleast-version="$2" "$1" && return
  if [[ -n $(conda_tool) ]]; then
    from_conda "$1" "$3"
    # Conda writes the prefix as it is, and pkg-config would split it at a space.
    find "$deps/$1" -name '*.pc' -exec sed -i -E '/^[a-z_]+=/ s/([^\\]) /\1\\ /g' {} +
    export PKG_CONFIG_PATH=$deps/$1/share/pkgconfig:$deps/$1/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  else
    say "$1 $2 or later is not installed, so Meson will download and build it."
  fi
}

# A Meson from conda brings a Python, where the system has none.
python() { "$(command -v python3 || echo "$deps/meson/bin/python3")" "$@"; }

need_catch2() { need_library catch2 3.3 catch2=3.4.0; }
need_benchmark() { need_library benchmark 1.7 benchmark=1.8.4; }

# quietly COMMAND...: shows the output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { say "$output"; return 1; }
}

# configure [-DOPTION=VALUE...]: sets up $build, or brings it up to date. Settings made by hand are kept.
configure() {
  local option stale=
  set -- "$@" "${toolkit_options[@]}"
  if [[ ! -f $build/build.ninja ]]; then
    say "Setting up $build"
    quietly meson setup "$build" "$root" "$@"
    return
  fi
  for option; do
    option=${option#-D}
    grep -qxF "${option/=/ = }" "$build/meson-private/cmd_line.txt" || stale=1
  done
  [[ -n $stale ]] || return 0
  # Meson keeps the search path of its first run, which may be from before a library was installed.
  [[ -z ${PKG_CONFIG_PATH:-} ]] || set -- "-Dpkg_config_path=${PKG_CONFIG_PATH//:/,}" "$@"
  quietly meson setup --reconfigure "$build" "$root" "$@"
}

# compile [TARGET...], on as many cores as the process may use, or CULVERT_JOBS.
compile() { ninja -C "$build" -j "${CULVERT_JOBS:-$(nproc)}" "$@" >&2; }
