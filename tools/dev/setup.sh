# What the commands of ./dev share: messages, system packages, the Python environment, builds.

venv=$PWD/build/venv
peers=$PWD/build/peers
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs

compiler_packages=(g++ cmake ninja-build)
library_packages=(libzstd-dev libxxhash-dev libssl-dev)
tar_packages=(libarchive13)
s3_packages=(libcurl4-openssl-dev libexpat1-dev)
python_packages=(python3-venv python3-dev)

step() { printf '\n== %d:%02d %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*" >&2; }

fail() {
  echo "error: $*" >&2
  exit 1
}

wrong_usage() {
  echo "error: $*. See ./dev --help" >&2
  exit 2
}

# Prints the absolute form of a path that was typed on the command line.
typed_path() { (cd "$caller_folder" && realpath -ms -- "$1"); }

has_command() { command -v "$1" >/dev/null; }

has_header() { "${CXX:-c++}" -std=c++20 -E -x c++ - <<<"#if !__has_include(<$1>)
#error
#endif"; }

# Whether this machine has what a Debian package provides, from that package or from elsewhere.
provided() {
  case $1 in
    g++) has_command "${CXX:-c++}" ;;
    g++-aarch64-linux-gnu) has_command aarch64-linux-gnu-g++ ;;
    g++-s390x-linux-gnu) has_command s390x-linux-gnu-g++ ;;
    g++-mingw-w64-x86-64-posix) has_command x86_64-w64-mingw32-g++-posix ;;
    wine64) has_command wine64 || [[ -x /usr/lib/wine/wine64 ]] ;;
    clang) has_command clang++ ;;
    lld) has_command ld.lld ;;
    libclang-rt-dev) clang++ -fsanitize=address -x c++ - -o /dev/null <<<"int main() {}" ;;
    googletest) [[ -d /usr/src/googletest ]] ;;
    golang-go) has_command go ;;
    llvm) has_command llvm-cov && has_command llvm-profdata ;;
    ninja-build) has_command ninja ;;
    qemu-user) has_command qemu-aarch64 && has_command qemu-s390x && has_command qemu-x86_64 ;;
    qemu-utils) has_command qemu-img && has_command qemu-io ;;
    qemu-system-x86) has_command qemu-system-x86_64 ;;
    libnbd-bin) has_command nbdcopy && has_command nbdinfo ;;
    openssh-server) [[ -x /usr/sbin/sshd && -x /usr/lib/openssh/sftp-server ]] ;;
    squashfs-tools) has_command mksquashfs ;;
    iproute2) PATH=$PATH:/usr/sbin has_command ip ;;
    fuse3) has_command fusermount3 ;;
    fdisk) PATH=$PATH:/usr/sbin has_command sfdisk ;;
    acl) has_command setfacl ;;
    libcap2-bin) PATH=$PATH:/usr/sbin has_command setcap ;;
    e2fsprogs) PATH=$PATH:/usr/sbin has_command mke2fs ;;
    dosfstools) PATH=$PATH:/usr/sbin has_command mkfs.vfat ;;
    libarchive13) python3 -c 'import ctypes; ctypes.CDLL("libarchive.so.13")' ;;
    borgbackup) has_command borg ;;
    libfaketime) compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1' ;;
    libacl1-dev) has_header sys/acl.h ;;
    liblz4-dev) has_header lz4.h ;;
    libgfshare-bin) has_command gfsplit ;;
    python3-venv) python3 -c 'import ensurepip, venv' ;;
    python3-dev) [[ -f $(python3 -c 'import sysconfig as s; print(s.get_path("include"))')/Python.h ]] ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    libcurl4-openssl-dev) has_header curl/curl.h ;;
    liberasurecode-dev) has_header liberasurecode/erasurecode.h ;;
    libexpat1-dev) has_header expat.h ;;
    libgf-complete-dev) has_header gf_complete.h ;;
    libgmock-dev) has_header gmock/gmock.h ;;
    libisal-dev) has_header isa-l/erasure_code.h ;;
    libjerasure-dev) has_header jerasure.h ;;
    libsimde-dev) has_header simde/x86/gfni.h ;;
    libssl-dev) has_header openssl/evp.h ;;
    libxxhash-dev) has_header xxhash.h ;;
    libzstd-dev) has_header zstd.h ;;
    *) has_command "$1" ;;
  esac &>/dev/null
}

apt_install() {
  local as_root=()
  has_command apt-get || return 1
  if ((EUID != 0)); then
    has_command sudo || return 1
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(--non-interactive)
    "${as_root[@]}" true || return 1
  fi
  step "Installing $*"
  # One unreachable source fails the update, though the others may have every package.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# Installs those of the Debian packages that are missing, or says how to and returns 1.
want_packages() {
  local package missing=()
  for package; do provided "$package" || missing+=("$package"); done
  ((${#missing[@]} == 0)) && return
  apt_install "${missing[@]}" && return
  if has_command apt-get; then
    echo "Some packages are missing, and could not be installed from here. Run:"
  else
    echo "Some packages are missing. Install this system's equivalents of Debian's:"
  fi >&2
  echo "  sudo apt-get update && sudo apt-get install -y ${missing[*]}" >&2
  return 1
}

need_packages() { want_packages "$@" || exit 1; }

pip_install() { "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"; }

# Puts build/venv on PATH, with the given dependency groups of pyproject.toml in it.
need_python() {
  # An environment that is half made, has moved or has lost its interpreter is made again.
  if [[ $(cat "$venv/made-at" 2>/dev/null) != "$venv" || ! -x $venv/bin/python ]]; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
      fail "python3 is $(python3 --version). Put Python 3.10 or later first on PATH."
    step "Making a Python environment in build/venv"
    python3 -m venv --clear "$venv"
    pip_install 'pip>=25.1'
    echo "$venv" >"$venv/made-at"
  fi
  pip_install "${@/#/--group=}"
  export PATH=$venv/bin:$PATH
}

# conda_install PACKAGE...: into build/peers, for what Debian has only in too old a version.
conda_install() {
  local verb=create
  [[ -d $peers/conda-meta ]] && verb=install
  has_command micromamba &&
    micromamba "$verb" --quiet --yes --prefix "$peers" --override-channels --channel conda-forge "$@"
}

# klauspost/reedsolomon needs Go 1.24, and reed-solomon-simd Rust 1.82. Debian 12 has neither.
has_recent_go() { [[ $(go version 2>/dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 24)); }
has_recent_rust() { [[ $(cargo -V 2>/dev/null) =~ \ 1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 82)); }

# This expects build/peers/bin on PATH.
want_go() {
  has_recent_go || conda_install go-nocgo || { want_packages golang-go && has_recent_go; }
}

# conda-forge's Rust brings a zstd, which the benchmarks must not find, so it is kept apart.
want_rust() {
  local rust=$PWD/build/rust
  has_recent_rust && return
  if [[ -x $rust/bin/cargo ]] || peers=$rust conda_install rust; then
    export PATH=$PATH:$rust/bin CARGO=$rust/bin/cargo RUSTC=$rust/bin/rustc
  else
    want_packages cargo && has_recent_rust
  fi
}

# Installs this checkout in build/venv. The build folder is kept, so only changes are compiled.
install_shardwell() {
  step "Building the Python package (a few minutes the first time)"
  pip_install --no-build-isolation --config-settings=build-dir=build/wheel "$@" .
}

# configure FOLDER [CMAKE_ARGUMENT...]
configure() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}"
}
