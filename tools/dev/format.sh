# ./dev format [FILE...]

source tools/dev/sources.sh

main() {
  select_sources "$@"
  need_packages python3-venv
  need_python format
  if ((${#cpp_files[@]})); then
    clang-format -i "${cpp_files[@]}"
  fi
  if ((${#python_files[@]})); then
    ruff check --quiet --select=I,RUF022 --fix-only "${python_files[@]}"
    ruff format --quiet "${python_files[@]}"
  fi
}
