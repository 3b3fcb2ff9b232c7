# ./dev demo [FOLDER]

main() {
  (($# <= 1)) || wrong_usage "demo takes one folder at most"
  local folder=()
  if (($# == 1)); then
    folder=("$(typed_path "$1")")
    [[ -d ${folder[0]} ]] || wrong_usage "$1 is not a folder"
  fi
  need_packages "${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}"
  need_python build
  install_shardwell
  step "The demo"
  python examples/demo.py "${folder[@]}"
}
