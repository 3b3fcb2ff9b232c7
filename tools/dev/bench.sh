# ./dev bench [NAME...]

# Sets `scripts` to the named comparisons, or to all of them.
select_scripts() {
  local name found all=(bench/*/compare_*.py)
  local names=("${all[@]##*/compare_}")
  scripts=()
  for name; do
    found=(bench/*/compare_"$name".py)
    ((${#found[@]})) || wrong_usage "there is no benchmark '$name'. There are: ${names[*]%.py}"
    scripts+=("${found[@]}")
  done
  (($# > 0)) || scripts=("${all[@]}")
}

left_out() { echo "note: left out, because it could not be installed: $1" >&2; }

# klauspost/reedsolomon needs Go 1.24, which Debian 12 does not have.
has_recent_go() { [[ $(go version 2>/dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 24)); }

install_peers() {
  step "Installing the peers"
  export PATH=$peers/bin:$PATH:/usr/sbin
  [[ -f $peers/include/isa-l.h ]] || conda_install isa-l=2.32 ||
    left_out "ISA-L 2.32, which comes through micromamba"
  [[ -x $peers/bin/restic ]] || conda_install restic || want_packages restic || left_out restic
  { { has_command weed || conda_install seaweedfs=4.18; } && pip_install --group=s3; } ||
    left_out "SeaweedFS, which comes through micromamba"
  has_recent_go || conda_install go-nocgo || { want_packages golang-go && has_recent_go; } ||
    left_out "klauspost/reedsolomon, which needs Go 1.24"
  want_packages libgf-complete-dev || left_out GF-Complete
  { want_packages libacl1-dev liblz4-dev pkg-config && pip_install 'borgbackup<2'; } ||
    left_out borg
  want_packages fuse3 || left_out FUSE
  pip_install pyeclib || left_out pyeclib
  pip_install zfec || left_out zfec
}

main() {
  local script status=0
  select_scripts "$@"
  need_packages "${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}" \
    libbenchmark-dev e2fsprogs openssl zstd
  need_python build bench
  install_peers
  install_shardwell
  step "Building the benchmarks"
  # Peers are looked for again, since they may have been installed since the last run.
  configure build/bench -DSHARDWELL_BUILD_BENCHMARKS=ON -DCMAKE_PREFIX_PATH="$peers" \
    -U 'SHARDWELL_ISAL_*'
  cmake --build build/bench --target benchmarks
  for script in "${scripts[@]}"; do
    step "$script"
    PYTHONPATH=$PWD/bench python "$script" "$PWD/build/bench" || status=1
  done
  exit "$status"
}
