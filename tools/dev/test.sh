# ./dev test [--full]

test_options=(-DSHARDWELL_BUILD_TESTS=ON -DSHARDWELL_WERROR=ON -DCMAKE_UNITY_BUILD=ON)
summaries=()
status=0

# suite TITLE COMMAND...: runs a test runner, and keeps its summary line for the end.
suite() {
  step "$1"
  "${@:2}" 2>&1 | tee build/suite.log || status=1
  summaries+=("$1:" "$(grep -E '^[0-9]+% tests passed|^[0-9]+ [a-z]+.* in [0-9.]+s' build/suite.log ||
    echo "it ended without a summary")")
}

# run_ctest FOLDER LABELS
run_ctest() {
  ctest --test-dir "$1" --label-regex "$2" --parallel "$jobs" --timeout "${timeout:-900}" \
    --output-on-failure --no-tests=error --no-label-summary
}

# run_pytest MARKERS
# Many tests wait for a disk or a server, so there is a worker more than there are cores.
run_pytest() {
  SHARDWELL_TEST_KERNELS=$PWD/build/wheel/libshardwell_kernels.a \
    SHARDWELL_TEST_CODES=$PWD/build/wheel/libshardwell_codes.a \
    SHARDWELL_TEST_STORE=$PWD/build/wheel/libshardwell_store.a \
    pytest --quiet --numprocesses $((jobs + 1)) --dist worksteal --durations 15 -m "$1" \
    tests/python bench/test_report.py
}

has_recent_restic() {
  [[ $(restic version 2>/dev/null) =~ ^restic\ ([0-9]+)\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] > 0 || BASH_REMATCH[2] >= 17))
}

# The oracle for the rules of `forget`, which restic changed in 0.17.
need_restic() {
  export PATH=$peers/bin:$PATH
  has_recent_restic || conda_install restic || { want_packages restic && has_recent_restic; } ||
    fail "--full needs restic 0.17 or later. Put it or micromamba on PATH."
}

# The S3 server of the tests. Debian has none.
need_seaweedfs() {
  has_command weed || conda_install seaweedfs=4.18 ||
    fail "--full needs SeaweedFS. Put weed or micromamba on PATH."
}

# The newest gcc and clang, and libc++. Their major versions are fixed, so that a new warning fails
# the change that raises them and no other. They stay off PATH.
compilers=$PWD/build/compilers
need_new_compilers() {
  local gcc=16 clang=23
  [[ -d $compilers/include/c++/v1 && -x $compilers/bin/clang++-$clang &&
    $("$compilers/bin/x86_64-conda-linux-gnu-g++" -dumpversion 2>/dev/null) == "$gcc".* ]] ||
    peers=$compilers conda_install "gxx_impl_linux-64=$gcc" "clangxx=$clang" libcxx-devel ||
    fail "--full needs gcc $gcc, clang $clang and libc++ from conda-forge. Put micromamba on PATH."
}

# Debian's ISA-L lacks the newest names, which libshardwell_isal has too.
need_new_isal() {
  [[ -f build/isal/include/isa-l.h ]] || peers=$PWD/build/isal conda_install isa-l=2.32 ||
    fail "--full needs ISA-L 2.32 from conda-forge. Put micromamba on PATH."
}

test_packages=("${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}"
  "${s3_packages[@]}" "${tar_packages[@]}" ccache libgmock-dev)

need_full_suite() {
  [[ $(uname -m) == x86_64 ]] || fail "--full needs an x86-64 machine. Run ./dev test here."
  ((EUID == 0)) || echo "warning: the tests that mount or change owners will fail without root" >&2
  need_packages "${test_packages[@]}" git clang lld libclang-rt-dev g++-aarch64-linux-gnu qemu-user \
    googletest libsimde-dev libisal-dev libjerasure-dev libgf-complete-dev libgfshare-bin \
    acl libcap2-bin doxygen mount rsync openssh-server libfaketime squashfs-tools iproute2 \
    fuse3 e2fsprogs fdisk qemu-utils libnbd-bin qemu-system-x86 dosfstools mtools ntfs-3g zstd \
    g++-s390x-linux-gnu g++-mingw-w64-x86-64-posix wine wine64 liberasurecode-dev pkg-config \
    borgbackup lz4
  need_new_compilers
  need_new_isal
  need_restic
  need_seaweedfs
  want_go || fail "--full needs Go 1.24 or later. Put it or micromamba on PATH."
  want_rust || fail "--full needs Rust 1.82 or later. Put cargo or micromamba on PATH."
  need_python test full docs
}

quick_tests() {
  # One build makes the C++ tests too, so that no core waits for the store to be compiled.
  install_shardwell "${test_options[@]/#-D/--config-settings=cmake.define.}" \
    --config-settings=build.targets={extensions,tests}
  # .ci/run has just run them.
  [[ -z ${SHARDWELL_QUICK_TESTS_PASSED:-} ]] || return 0
  suite "C++ tests" run_ctest build/wheel quick
  suite "Python tests, documentation and examples" run_pytest "not full"
}

peer_tests() {
  step "Building the comparisons with peers"
  cmake --build build/wheel --target tests_peers
  suite "ISA-L, Jerasure and GF-Complete" run_ctest build/wheel peers
}

# install_c_libraries FOLDER: into FOLDER/prefix, where the Python tests look for them.
install_c_libraries() {
  cmake --build "$1" --target shardwell_c shardwell_isal
  rm -rf "$1/prefix"
  cmake --install "$1" --prefix "$PWD/$1/prefix" >/dev/null
}

# With the package's compiler and flags, ccache holds the kernels and the codes already.
build_c_libraries() {
  step "Building the C libraries"
  CXX=${CXX:-g++} configure build/c -DSHARDWELL_BUILD_C=ON -DSHARDWELL_WERROR=ON \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON
  install_c_libraries build/c
}

# clang builds these, so every test meets both compilers. CXXFLAGS=-g1 adds lines to ASan's stacks.
sanitizer_tests() {
  local checks="-fsanitize=address,undefined -fno-sanitize-recover=all"
  step "Building with ASan and UBSan"
  configure build/sanitize "${test_options[@]}" -DCMAKE_CXX_COMPILER=clang++ \
    -DSHARDWELL_BUILD_C=ON -DSHARDWELL_{TESTS,STORE,C}_OPTIMIZATION=-O0 \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld \
    -DCMAKE_CXX_FLAGS="-D_GLIBCXX_ASSERTIONS ${CXXFLAGS:-} $checks"
  cmake --build build/sanitize --target tests tests_simde
  install_c_libraries build/sanitize
  suite "C++ tests and SIMDe under ASan and UBSan" run_ctest build/sanitize 'quick|simde'
}

# test_platform NAME OPTIMIZATION CMAKE_ARGUMENT...: the codes, the chunker and their C library.
test_platform() {
  configure "build/$1" "${test_options[@]}" -DSHARDWELL_TEST_CODES_ONLY=ON -DSHARDWELL_BUILD_C=ON \
    -DSHARDWELL_WITH_STORE=OFF -DSHARDWELL_{TESTS,C}_OPTIMIZATION="$2" "${@:3}" &&
    cmake --build "build/$1" --target tests --parallel 1 &&
    jobs=1 run_ctest "build/$1" quick
}

# in_background NAME COMMAND...: `outcome NAME` shows the result, once it has ended.
in_background() {
  rm -f "build/$1.passed"
  { "${@:2}" && touch "build/$1.passed"; } &>"build/$1.log" &
}

outcome() {
  cat "build/$1.log"
  [[ -f build/$1.passed ]]
}

# Starts test_platform once a core is free. One file takes half of a platform's time, so a core for
# each is faster than all cores for one after another.
start_platform() {
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n || true; done
  in_background "$1" test_platform "$@"
}

# These never wait and never read the clock, so they can use the time that the others leave idle.
exhaustive_tests() {
  renice --priority 19 --pid "$BASHPID" >/dev/null
  timeout=3600 run_ctest build/wheel exhaustive
}

# The tests are optimised only where that saves more than it costs.
platform_tests() {
  local gnu=$compilers/bin/x86_64-conda-linux-gnu llvm=$compilers/bin/clang
  # Wine gets a prefix of its own and no display. Without .NET and a browser, it fetches nothing.
  local -x WINEPREFIX=$PWD/build/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
  local -x DISPLAY='' WAYLAND_DISPLAY=''
  step "Building and testing for other platforms"
  # A subshell, so that only these jobs are counted and waited for.
  (
    start_platform mingw -Og --toolchain cmake/mingw.cmake
    start_platform s390x -Og --toolchain cmake/s390x.cmake
    start_platform aarch64 -Og --toolchain cmake/aarch64.cmake
    start_platform gcc -O0 -DCMAKE_C_COMPILER="$gnu-gcc" -DCMAKE_CXX_COMPILER="$gnu-g++"
    # The macro makes a missing #include an error, as another standard library might.
    start_platform clang -O0 -DCMAKE_C_COMPILER="$llvm" -DCMAKE_CXX_COMPILER="$llvm++" \
      -DCMAKE_CXX_FLAGS="-stdlib=libc++ -D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES"
    wait
  )
  suite "Windows under wine" outcome mingw
  suite "Big-endian s390x under qemu" outcome s390x
  suite "AArch64 under qemu" outcome aarch64
  suite "The newest gcc" outcome gcc
  suite "The newest clang, with libc++" outcome clang
}

main() {
  case "$*" in
    "")
      need_packages "${test_packages[@]}"
      need_python test
      quick_tests
      ;;
    --full)
      need_full_suite
      quick_tests
      # Its own process group, which is ended if this script is.
      set -m && in_background exhaustive exhaustive_tests && set +m
      exhaustive_job=$!
      trap 'kill -- "-$exhaustive_job" 2>/dev/null || true' EXIT
      peer_tests
      suite "Queries among 100,000 files" run_ctest build/wheel large
      build_c_libraries
      sanitizer_tests
      suite "Older x86 CPUs under qemu" run_ctest build/wheel emulated
      platform_tests
      suite "Python peers, compilers and packaging" run_pytest full
      wait "$exhaustive_job" || true
      trap - EXIT
      suite "Every interleaving, and a fault at every step" outcome exhaustive
      ;;
    *) wrong_usage "test takes only --full" ;;
  esac
  step Summary
  printf '%s\n' "${summaries[@]}"
  exit "$status"
}
