# ./dev bench [NAME...] [--OPTION...]

# The headline figures come first, and the slowest last.
default_benchmarks=(codec packets wide c backup startup batches families less kernels pyeclib
  compat dedup chunker versions healing mount deploy s3 volumes network simulation compile_time
  disk tuning aging index scale arenas puts)
# These compile everything again.
benchmarks_on_request=(install nightly)

# Sets `names` to the benchmarks to run, and `options` to what each of them is given.
read_arguments() {
  local known="${default_benchmarks[*]} ${benchmarks_on_request[*]}"
  names=()
  while (($# > 0)) && [[ $1 != -* ]]; do
    [[ " $known " == *" $1 "* ]] || wrong_usage "there is no benchmark '$1'. There are: $known"
    names+=("$1")
    shift
  done
  ((${#names[@]})) || (($# == 0)) || wrong_usage "name a benchmark before its options"
  ((${#names[@]})) || names=("${default_benchmarks[@]}")
  options=("$@")
}

left_out() { echo "note: left out, because it could not be installed: $1" >&2; }

install_peers() {
  step "Installing the peers"
  export PATH=$peers/bin:$PATH:/usr/sbin
  [[ -f $peers/include/isa-l.h ]] || conda_install isa-l=2.32 ||
    left_out "ISA-L 2.32, which comes through micromamba"
  [[ -x $peers/bin/restic ]] || conda_install restic || want_packages restic || left_out restic
  { { has_command weed || conda_install seaweedfs=4.18; } && pip_install --group=s3; } ||
    left_out "SeaweedFS, which comes through micromamba"
  want_go || left_out "klauspost/reedsolomon, which needs Go 1.24"
  want_rust || left_out "reed-solomon-simd and mincdc, which need Rust 1.82 and 1.85"
  want_packages libgf-complete-dev || left_out GF-Complete
  { want_packages libacl1-dev liblz4-dev pkg-config && pip_install 'borgbackup<2'; } ||
    left_out borg
  want_packages fuse3 || left_out FUSE
  pip_install pyeclib || left_out pyeclib
  pip_install zfec || left_out zfec
  want_packages clang || left_out clang
}

main() {
  local name status failed=() incomplete=()
  read_arguments "$@"
  need_packages "${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}" \
    "${s3_packages[@]}" libbenchmark-dev e2fsprogs openssl strace zstd
  need_python build bench
  install_peers
  install_shardwell
  step "Building the benchmarks"
  # Peers are looked for again, since they may have been installed since the last run.
  configure build/bench -DSHARDWELL_BUILD_BENCHMARKS=ON -DCMAKE_PREFIX_PATH="$peers" \
    -U 'SHARDWELL_ISAL_*'
  cmake --build build/bench --target benchmarks
  export SHARDWELL_PROFILE=none
  for name in "${names[@]}"; do
    step "$name"
    status=0
    PYTHONPATH=$PWD/bench:$PWD/tests/python \
      python bench/*/compare_"$name".py build/bench "${options[@]}" || status=$?
    case $status in
      0) ;;
      3) incomplete+=("$name") ;;
      *) failed+=("$name") ;;
    esac
  done
  step Done
  ((${#incomplete[@]} == 0)) ||
    echo "note: for want of a peer or a tool, these keep earlier figures: ${incomplete[*]}" >&2
  ((${#failed[@]} == 0)) || fail "these failed, and keep earlier figures: ${failed[*]}"
}
