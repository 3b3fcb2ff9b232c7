// Binds the sending and receiving of disk images by multicast.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "shardwell/multicast.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(ImageOffer, digest, snapshot, encrypted, size_bytes, allocated_bytes,
                 compressed_bytes, pieces);
SHARDWELL_RESULT(SendReport, sent_bytes, sent_packets, dropped_packets, receivers,
                 finished_receivers, slowdowns);

void describe(PythonResult& result, const ReceiveReport& report) {
  result.set("ReceiveReport",
             {SHARDWELL_MEMBERS(report, size_bytes, allocated_bytes, pieces, fetched_bytes,
                                dropped_packets, rejected_pieces, targets)});
}

void register_store_multicast(py::module_ module) {
  using Key = const std::optional<UserKey>&;
  py::class_<MulticastChannel>{module, "Channel"}.def(
      py::init([](Text interface, const std::optional<std::string>& group,
                  std::optional<std::uint16_t> port, unsigned ttl) {
        const MulticastChannel usual{};
        return MulticastChannel{interface, group.value_or(usual.group), port.value_or(usual.port),
                                ttl};
      }));
  py::class_<ImageSender>{module, "ImageSender"}
      .def("offer", [](const ImageSender& sender) { return sender.offer(); })
      .def("report", &ImageSender::report, WithoutGil{})
      .def("stop", &ImageSender::stop)
      .def("serve", [](ImageSender& sender) { without_gil([&] { return sender.serve(); }); });
  module.def("open_sender", [](const Store& store, Text snapshot, const MulticastChannel& channel,
                               Text path, Key key, double bytes_per_second,
                               std::size_t packet_bytes, int compression, std::size_t wait_for,
                               std::size_t stop_after, Text spool_folder, Callback observer) {
    const SendOptions options{path,        key,      bytes_per_second, packet_bytes,
                              compression, wait_for, stop_after,       spool_folder};
    return run_watched(observer, [&](Progress* progress) {
      return std::make_unique<ImageSender>(store, snapshot, channel, options, progress);
    });
  });
  module.def("receive_image", [](Text digest, const Texts& targets, const MulticastChannel& channel,
                                 Key key, bool update, bool overwrite, double timeout_seconds,
                                 Text cache_folder, Callback observer) {
    return run_watched(observer, receive_image, digest, targets, channel,
                       ReceiveOptions{key, update, overwrite, timeout_seconds, cache_folder});
  });
}

}  // namespace shardwell::python
