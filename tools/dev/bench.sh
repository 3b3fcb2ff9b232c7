# ./dev bench [NAME...]

peers=$PWD/build/peers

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

left_out() { echo "note: $1 could not be installed, so it is left out unless it is already here" >&2; }

install_peers() {
  step "Installing the peers"
  if [[ ! -x $peers/bin/restic ]]; then
    if has_command micromamba; then
      micromamba create --quiet --yes --prefix "$peers" --override-channels --channel conda-forge \
        'isa-l=2.32' restic || left_out "ISA-L 2.32 or restic"
    else
      left_out "without micromamba, ISA-L 2.32 or restic"
    fi
  fi
  export PATH=$PATH:$peers/bin
  want_packages libgf-complete-dev || left_out GF-Complete
  want_packages golang-go || left_out "Go, for klauspost/reedsolomon,"
  pip_install pyeclib || left_out pyeclib
  pip_install zfec || left_out zfec
}

main() {
  local script status=0
  select_scripts "$@"
  need_packages "${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}" \
    libbenchmark-dev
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
