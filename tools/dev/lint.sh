# ./dev lint [FILE...]

source tools/dev/sources.sh

failed=()

# check NAME COMMAND...: a failure is reported at the end, so that one run shows every fault.
check() {
  step "$1"
  "${@:2}" || failed+=("$1")
}

lint_python() {
  local file typed=()
  check "ruff format" ruff format --quiet --check "${python_files[@]}"
  check "ruff check" ruff check --quiet --output-format=concise "${python_files[@]}"
  check "Python layers" python tools/layers.py "${python_files[@]}"
  for file in "${python_files[@]}"; do
    [[ $file == tests/* ]] || typed+=("$file")
  done
  if ((${#typed[@]})); then
    check mypy mypy "${typed[@]}"
  fi
}

lint_cpp() {
  check clang-format clang-format --dry-run --Werror "${cpp_files[@]}"
  check layers python tools/layers.py "${cpp_files[@]}"
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1 \
    check clang-tidy python tools/tidy.py --jobs "$jobs" "${cpp_files[@]}"
}

main() {
  select_sources "$@"
  # clang-tidy parses every program, so it needs the headers of every library and peer.
  need_packages g++ shellcheck "${library_packages[@]}" "${python_packages[@]}" libbenchmark-dev \
    libgf-complete-dev libgmock-dev libisal-dev libjerasure-dev libsimde-dev "${s3_packages[@]}"
  need_python lint
  if ((${#shell_files[@]})); then
    check shellcheck shellcheck "${shell_files[@]}"
  fi
  if ((${#python_files[@]})); then lint_python; fi
  if ((${#cpp_files[@]})); then lint_cpp; fi
  ((${#failed[@]} == 0)) || fail "faults were found by: $(printf '[%s] ' "${failed[@]}")"
  step "No faults"
}
