#pragma once

// Defines what multicast.hpp declares, by joining the two sides of the protocol to a socket and a
// clock.

#include "shardwell/multicast.hpp"
#include "shardwell/os/detail/clock.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "shardwell/archive/detail/select.hpp"
#include "shardwell/multicast/detail/receiver.hpp"
#include "shardwell/multicast/detail/setup.hpp"

namespace shardwell {
namespace detail::multicast {

/// The most packets that a loop reads, or sends, before it turns to its other work.
inline constexpr int kPacketsPerTurn = 64;

/// Passes packets that have arrived to `take`.
template <class Take>
void read_packets(MulticastSocket& socket, Take take) {
  for (int count = 0; count < kPacketsPerTurn; ++count) {
    const std::optional<Block> packet = socket.receive();
    if (!packet) return;
    take(*packet);
  }
}

/// Nobody answers a farewell, so it is repeated, with pauses so that one burst of loss does not
/// take every copy. The targets are complete even if it is not sent.
inline void send_farewell(const MulticastSocket& socket, Block farewell) {
  for (int count = 0; count < 8; ++count) {
    best_effort<IoError>([&] { socket.send(farewell); });
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

inline File open_spool(const std::string& folder) {
  try {
    return File::unnamed_in(folder);
  } catch (const IoError& error) {
    throw IoError{"cannot keep the compressed image in " + folder + " (--spool-folder)",
                  error.number()};
  }
}

}  // namespace detail::multicast

struct ImageSender::State {
  State(const MulticastChannel& channel, const SendOptions& options)
      : keys{detail::multicast::secret_of(options.key)},
        socket{detail::multicast::open_channel(channel, detail::multicast::Role::kSender)},
        stop_after{options.stop_after} {}

  detail::multicast::ImageKeys keys;
  std::optional<detail::MulticastSocket> socket;
  std::size_t stop_after;
  detail::multicast::PackedImage image;
  ImageOffer offer;
  std::optional<detail::multicast::Sender> sender;
  std::atomic<bool> is_stopped = false;
  std::mutex report_mutex;
  SendReport report;  // A copy of the sender's, for other threads.
};

SHARDWELL_INLINE ImageSender::ImageSender(const Store& store, std::string_view snapshot,
                                          const MulticastChannel& channel,
                                          const SendOptions& options, Progress* progress) {
  namespace multicast = detail::multicast;
  detail::Session& session = *detail::session_of(store);
  multicast::check_options(options, session.encrypted());
  state_ = std::make_unique<State>(channel, options);
  const detail::SnapshotRoot root = detail::select_one(session, snapshot);
  const auto stored = detail::StoredImage::of(session.chunks(), root, options.path);
  const std::string folder =
      options.spool_folder.empty() ? session.cache_folder() : options.spool_folder;
  multicast::Packer packer{session.chunks(),
                           state_->keys,
                           multicast::open_spool(folder),
                           {session.reading_threads(), options.compression},
                           detail::or_no_progress(progress)};
  const multicast::PackedImage& image = state_->image = packer.pack(stored);
  state_->offer = {.digest = image.digest.hex(),
                   .snapshot = root.info.id,
                   .encrypted = options.key.has_value(),
                   .size_bytes = stored.content.size,
                   .allocated_bytes = stored.allocated.size_bytes(),
                   .compressed_bytes = image.packed_bytes,
                   .pieces = image.pieces.size() - image.first_data_piece};
  state_->sender.emplace(image, state_->keys, options, multicast::random_identity());
}

SHARDWELL_INLINE ImageSender::ImageSender(ImageSender&&) noexcept = default;
SHARDWELL_INLINE ImageSender& ImageSender::operator=(ImageSender&&) noexcept = default;
SHARDWELL_INLINE ImageSender::~ImageSender() = default;

SHARDWELL_INLINE const ImageOffer& ImageSender::offer() const noexcept { return state_->offer; }

SHARDWELL_INLINE void ImageSender::stop() noexcept { state_->is_stopped = true; }

SHARDWELL_INLINE SendReport ImageSender::report() const {
  const std::lock_guard lock{state_->report_mutex};
  return state_->report;
}

SHARDWELL_INLINE SendReport ImageSender::serve(Progress* progress) {
  using detail::steady_seconds;
  constexpr double kLongestWaitSeconds = 0.02;  // How long it may take to notice `stop`.
  if (!state_->socket) return report();
  detail::MulticastSocket& socket = *state_->socket;
  detail::multicast::Sender& sender = *state_->sender;
  while (!state_->is_stopped) {
    socket.wait(std::min(sender.due() - steady_seconds(), kLongestWaitSeconds));
    detail::multicast::read_packets(
        socket, [&](Block packet) { sender.receive(packet, steady_seconds()); });
    for (int count = 0; count < detail::multicast::kPacketsPerTurn; ++count) {
      const std::optional<Buffer> packet = sender.next_packet(steady_seconds());
      if (!packet) break;
      socket.send(*packet);
    }
    const std::lock_guard lock{state_->report_mutex};
    const SendReport before = std::exchange(state_->report, sender.report());
    detail::or_no_progress(progress).advance(state_->report.sent_bytes - before.sent_bytes);
    if (state_->stop_after != 0 && state_->report.finished_receivers >= state_->stop_after) stop();
  }
  state_->sender.reset();
  state_->image = {};
  state_->socket.reset();
  return report();
}

SHARDWELL_INLINE ReceiveReport receive_image(std::string_view digest,
                                             const std::vector<std::string>& targets,
                                             const MulticastChannel& channel,
                                             const ReceiveOptions& options, Progress* progress) {
  namespace multicast = detail::multicast;
  const multicast::ImageKeys keys{multicast::secret_of(options.key)};
  const std::size_t threads = std::clamp<std::size_t>(detail::usable_cores(), 2, 8);
  multicast::Receiver receiver{keys,
                               {keys.parse_digest(digest), targets, multicast::completed(options),
                                multicast::random_identity(), threads},
                               detail::or_no_progress(progress)};
  detail::MulticastSocket socket = multicast::open_channel(channel, multicast::Role::kReceiver);
  while (!receiver.is_complete()) {
    socket.wait(0.002);
    multicast::read_packets(socket, [&](Block packet) { receiver.receive(packet); });
    if (const auto request = receiver.next_request(detail::steady_seconds())) {
      socket.send(*request);
    }
  }
  ReceiveReport report = receiver.finish();
  multicast::send_farewell(socket, receiver.farewell());
  return report;
}

}  // namespace shardwell
