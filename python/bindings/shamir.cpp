// Binds Shamir's secret sharing.

#include "shardwell/codes/shamir.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support.hpp"

namespace shardwell::python {
namespace {

/// Copies `bytes` into a Python object and wipes the original.
py::bytes copy_and_wipe(Buffer& bytes) {
  py::bytes copy{as_text(bytes)};
  shardwell::detail::wipe(bytes);
  return copy;
}

py::list split_secret(const py::handle& secret, std::size_t threshold, std::size_t count) {
  const Borrowed input{secret, "the secret"};
  auto shares = without_gil([&] { return shamir::split(input.bytes(), {threshold, count}); });
  py::list result;
  for (Buffer& share : shares) result.append(copy_and_wipe(share));
  return result;
}

py::bytes combine_shares(const py::iterable& shares) {
  std::vector<Borrowed> pins;
  std::vector<Block> blocks;
  for (const py::handle share : shares) {
    blocks.push_back(share.is_none() ? MutableBlock{}
                                     : pins.emplace_back(share, "a share").bytes());
  }
  Buffer secret = without_gil([&] { return shamir::combine(blocks); });
  return copy_and_wipe(secret);
}

py::dict split_secret_raw(const py::handle& secret, std::size_t threshold, std::size_t count) {
  const Borrowed input{secret, "the secret"};
  auto shares = without_gil([&] { return shamir::split_raw(input.bytes(), {threshold, count}); });
  py::dict result;
  for (shamir::RawShare& share : shares) result[py::int_{share.x}] = copy_and_wipe(share.bytes);
  return result;
}

py::bytes combine_raw_shares(const py::dict& shares) {
  std::vector<shamir::RawShare> copies;
  for (const auto& [x, share] : shares) {
    copies.push_back(
        {x.cast<std::uint8_t>(), shardwell::detail::to_buffer(Borrowed{share, "a share"}.bytes())});
  }
  Buffer secret = without_gil([&] { return shamir::combine_raw(copies); });
  for (shamir::RawShare& copy : copies) shardwell::detail::wipe(copy.bytes);
  return copy_and_wipe(secret);
}

}  // namespace

void register_shamir(py::module_ module) {
  module.def("split", split_secret);
  module.def("combine", combine_shares);
  module.def("split_raw", split_secret_raw);
  module.def("combine_raw", combine_raw_shares);
}

}  // namespace shardwell::python
