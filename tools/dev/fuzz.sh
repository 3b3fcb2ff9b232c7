# ./dev fuzz [--seconds N] [PARSER...]

main() {
  need_packages "${compiler_packages[@]}" "${library_packages[@]}" "${python_packages[@]}" \
    "${s3_packages[@]}" "${tar_packages[@]}" ccache clang lld libclang-rt-dev \
    acl e2fsprogs fdisk dosfstools mtools ntfs-3g zstd
  need_python test
  install_shardwell
  step Fuzzing
  SHARDWELL_TEST_KERNELS=$PWD/build/wheel/libshardwell_kernels.a \
    PYTHONPATH=$PWD/tests/python:$PWD/tests/python/project python tests/fuzz/long_run.py "$@"
}
