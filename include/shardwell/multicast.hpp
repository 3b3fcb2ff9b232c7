#pragma once

// Deploying one disk image to many machines at once, over UDP multicast. Link with
// shardwell::store.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/multicast/options.hpp"

namespace shardwell {

/// Serves one image to any number of receivers, which may come and go. It sends only what they ask
/// for, and is otherwise silent. It can be moved, and one that was moved from can only be destroyed
/// or assigned to.
class ImageSender {
 public:
  /// Joins the group, and reads and compresses the image. After that it has no need of `store`.
  ///
  /// Throws InvalidArgument if the channel cannot be used, or if the store is encrypted and
  /// `options` have no key. Throws Unrecoverable if some of the image is lost.
  ImageSender(const Store& store, std::string_view snapshot, const MulticastChannel& channel,
              const SendOptions& options = {}, Progress* progress = nullptr);
  ImageSender(ImageSender&&) noexcept;
  ImageSender& operator=(ImageSender&&) noexcept;
  ~ImageSender();

  [[nodiscard]] const ImageOffer& offer() const noexcept;

  /// Answers receivers until `stop` is called, or until SendOptions::stop_after have finished. It
  /// then leaves the group and frees the compressed image. Only one thread may call it at a time.
  /// `progress` counts the bytes sent, and can cancel it.
  SendReport serve(Progress* progress = nullptr);

  /// Makes `serve` return soon, and at once from then on. Safe in any thread or a signal handler.
  void stop() noexcept;

  /// Safe to call from any thread, also during `serve`.
  [[nodiscard]] SendReport report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Receives the image that has this `digest`, and writes it to `targets` as `deploy` would, with
/// the same refusals. It needs no store, and writes no byte that it has not verified.
///
/// Throws InvalidArgument at once if the digest is mistyped, or does not go with the key. Throws
/// IoError with ETIMEDOUT if the sender is absent or gone, or if its pieces do not get through.
///
/// On return every target is durable. An unfinished one is resumed by the next call, which compares
/// it with the image and asks only for what it lacks.
ReceiveReport receive_image(std::string_view digest, const std::vector<std::string>& targets,
                            const MulticastChannel& channel, const ReceiveOptions& options = {},
                            Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/multicast.hpp"
#endif
