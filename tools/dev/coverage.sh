# ./dev coverage [cpp|python [ARGUMENT...]]

source tools/dev/test.sh

folder=$PWD/build/coverage
counts=$folder/counts
# The other tests of the full suite take long, and every error path is reached without them.
full_tests=(tests/python/archive/test_{faithful,forged_trees,unusual_snapshots}.py
  tests/python/device/test_full_and_read_only.py
  tests/python/image/test_{ambiguous_disks,deploy,image_file_systems,partition_peers}.py
  tests/python/mount/test_mount.py tests/python/remote
  tests/python/store/test_{refusals,system_errors}.py tests/python/volume/test_volume_commands.py)
# These limit the size of a command's files, so that coverage.py could not save its own.
size_limited_tests=(
  tests/python/cli/test_shard_commands.py::test_a_refused_write_leaves_nothing
  tests/python/multicast/test_multicast.py::test_a_write_that_fails_within_the_first_piece_is_resumed)

build_counting() {
  step "Building with counters"
  configure "$folder" "${test_options[@]}" -DSHARDWELL_BUILD_PYTHON=ON -DSHARDWELL_COVERAGE=ON \
    -DCMAKE_CXX_COMPILER=clang++ -DSHARDWELL_TESTS_OPTIMIZATION=-O0 \
    -DSHARDWELL_{BINDINGS,STORE}_OPTIMIZATION=-O1
  cmake --build "$folder" --target tests extensions
  # Some tests give up root before they end.
  install -d -m 777 "$counts"
}

count_cpp() {
  suite "C++ tests" ctest --test-dir "$folder" --parallel "$jobs" \
    --output-on-failure --no-tests=error --no-label-summary "$@"
}

# The tests of the project itself build and install other copies, which have no counters.
count_python() {
  PYTHONPATH=$folder/python SHARDWELL_SOURCES=$PWD/python/shardwell suite "Python tests" \
    coverage run -m pytest --quiet --numprocesses $((jobs + 1)) --dist worksteal --durations 15 \
    --ignore tests/python/project "${size_limited_tests[@]/#/--deselect=}" "$@"
}

count_only_the_extension() {
  PYTHONPATH=$folder/python suite "Python tests without coverage.py" pytest --quiet "$@"
}

report() {
  step "Adding up"
  local program objects=()
  for program in "$folder"/tests/tests_*; do objects+=(-object "$program"); done
  llvm-profdata merge -sparse "$counts"/*.profraw -o "$folder/cpp.profdata"
  llvm-cov export -compilation-dir "$folder" \
    -instr-profile "$folder/cpp.profdata" -skip-functions -skip-expansions \
    "$folder"/python/shardwell/_core.*.so -object "$folder"/python/shardwell/_s3.*.so \
    "${objects[@]}" include python >"$folder/cpp.json"
  local parts=("$COVERAGE_FILE".*)
  # A process that was killed may leave a torn part, which is passed over.
  ((${#parts[@]} == 0)) || PYTHONWARNINGS=ignore coverage combine --quiet --append
  rm -f "${parts[@]}"
  coverage json --quiet -o "$folder/python.json"
  printf '%s\n' "${summaries[@]}"
  python tools/coverage_report.py "$folder/cpp.json" "$folder/python.json" || status=1
}

main() {
  [[ ${1:-cpp} =~ ^(cpp|python)$ ]] || wrong_usage "coverage takes cpp or python, or nothing"
  need_full_suite
  need_packages llvm
  need_python coverage
  (($# > 0)) || rm -rf "$counts"
  build_counting
  # Processes of one program share a few files, which they count in directly.
  export LLVM_PROFILE_FILE=$counts/%4m%c.profraw COVERAGE_FILE=$counts/python
  if (($# > 0)); then
    "count_$1" "${@:2}"
  else
    count_cpp --label-regex quick
    count_python -m 'not full'
    count_only_the_extension -m 'not full' "${size_limited_tests[@]}"
    # No test is repeated on an encrypted store. In test_partition_peers, the word means a file.
    count_python -m full -k 'not encrypted or test_partition_peers' "${full_tests[@]}"
  fi
  report
  exit "$status"
}
