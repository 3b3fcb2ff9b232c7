# ./dev wheel [--output FOLDER] [PYTHON...]

is_version() { [[ $1 =~ ^3\.[0-9]+$ ]]; }

# Prints the path of the interpreter that was typed, or of the place for a version from conda-forge.
interpreter_path() {
  if is_version "$1"; then
    ((10#${1#3.} >= 10)) || wrong_usage "shardwell needs Python 3.10 or later, not $1"
    echo "$PWD/build/pythons/$1/bin/python"
    return
  fi
  local path
  if [[ $1 == */* ]]; then path=$(typed_path "$1"); else path=$(command -v -- "$1") || true; fi
  "$path" -c 'import sys; sys.exit(sys.version_info < (3, 10))' &>/dev/null ||
    wrong_usage "$1 is neither Python 3.10 or later, nor a version such as 3.12"
  echo "$path"
}

# fetch_python VERSION
fetch_python() {
  local folder=$PWD/build/pythons/$1
  [[ -x $folder/bin/python ]] && return
  step "Fetching Python $1"
  peers=$folder conda_install "python=$1" ||
    fail "Python $1 could not be fetched. That needs micromamba on PATH; or name an interpreter."
}

# auditwheel needs 0.14.5, which is newer than Debian 12's.
has_recent_patchelf() {
  local version
  version=$(patchelf --version 2>/dev/null) &&
    printf '%s\n' "patchelf 0.14.5" "$version" | sort --version-sort --check=quiet
}

need_patchelf() {
  local folder=$PWD/build/patchelf
  has_recent_patchelf && return
  if [[ -x $folder/bin/patchelf ]] || peers=$folder conda_install patchelf; then
    export PATH=$folder/bin:$PATH
  else
    pip_install patchelf
  fi
}

# build_wheel INTERPRETER OUTPUT_FOLDER
# Each build starts afresh, so that no earlier option reaches a wheel. Its folder is as deep as
# build/wheel, so ccache serves the libraries to every Python once they are compiled for one.
build_wheel() (
  scratch=$(mktemp -d build/wheel.XXXXXX)
  trap 'rm -rf "$scratch"' EXIT
  step "Building for $("$1" --version) (a few minutes the first time)"
  # The variable overrides pip's setting of the same meaning, so it is what must be set.
  SKBUILD_BUILD_DIR=$scratch python -m pip --python "$1" wheel --quiet \
    --disable-pip-version-check --no-deps --wheel-dir "$scratch/bare" .
  python tools/carry_libraries.py "$scratch"/bare/*.whl "$2"
)

main() {
  local output=$PWD/dist name interpreter names=() interpreters=()
  while (($#)); do
    case $1 in
      --output)
        [[ -n ${2:-} ]] || wrong_usage "--output needs a folder"
        output=$(typed_path "$2")
        [[ -d $output || ! -e $output ]] || wrong_usage "$2 is not a folder"
        shift
        ;;
      -*) wrong_usage "wheel has no option $1" ;;
      *)
        names+=("$1")
        interpreter=$(interpreter_path "$1")
        interpreters+=("$interpreter")
        ;;
    esac
    shift
  done

  need_packages "${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}" \
    "${s3_packages[@]}" ccache
  ((${#names[@]})) || interpreters=("$(interpreter_path python3)")
  need_python wheel
  need_patchelf
  for name in "${names[@]}"; do
    if is_version "$name"; then fetch_python "$name"; fi
  done
  for interpreter in "${interpreters[@]}"; do build_wheel "$interpreter" "$output"; done
}
