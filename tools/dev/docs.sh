# ./dev docs [cpp|python]

main() {
  [[ $* =~ ^(cpp|python|)$ ]] || wrong_usage "docs takes cpp or python, or nothing"
  local status=0
  need_packages doxygen python3-venv
  need_python docs
  if [[ $* != python ]]; then
    step "The C++ reference"
    python tools/reference.py cpp || status=1
  fi
  if [[ $* != cpp ]]; then
    # pdoc imports the package, so the extension has to be built.
    need_packages "${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}"
    install_shardwell
    step "The Python reference"
    python tools/reference.py python || status=1
  fi
  exit "$status"
}
