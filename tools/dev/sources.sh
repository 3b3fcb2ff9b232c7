# The choice of files for ./dev lint and ./dev format.

# Sorts the given files and folders, or else the whole project, into three arrays.
select_sources() {
  local path paths=()
  for path; do
    paths+=("$(realpath -m --relative-to=. "$(typed_path "$path")")")
    [[ -e ${paths[-1]} ]] || wrong_usage "$path does not exist"
  done
  (($# > 0)) || paths=(.)

  cpp_files=() python_files=() shell_files=()
  while IFS= read -r -d '' path; do
    [[ -f $path ]] || continue
    case $path in
      *.c | *.h | *.cpp | *.hpp | *.inl) cpp_files+=("$path") ;;
      *.py | *.pyi) python_files+=("$path") ;;
      *.sh | dev | .ci/run) shell_files+=("$path") ;;
    esac
  done < <(list_files "${paths[@]}")
}

# Leaves out what git ignores. An unpacked archive has no git, and only build/ to leave out.
list_files() {
  if [[ -e .git ]] && has_command git; then
    git ls-files -z --cached --others --exclude-standard -- "$@"
  else
    find "$@" -path ./build -prune -o -type f -print0 | sed -z 's|^\./||'
  fi
}
