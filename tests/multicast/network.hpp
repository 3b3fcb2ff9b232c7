#pragma once

// A sender and its receivers on a seeded network in memory, with a simulated clock.

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include "shardwell/archive/detail/select.hpp"
#include "shardwell/multicast/detail/receiver.hpp"
#include "shardwell/multicast/detail/sender.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {

namespace mc = detail::multicast;

/// A disk that has been stored as an image, and can be packed.
class StoredDisk {
 public:
  explicit StoredDisk(std::string bytes, const std::optional<detail::Secret>& key = {})
      : content{std::move(bytes)}, keys{key}, store_{Store::create(scratch / "store")} {
    write_file(scratch / "disk", content);
    backup_image(store_, scratch / "disk");
  }

  mc::PackedImage pack(std::size_t piece_bytes = mc::kPieceBytes) {
    detail::Session& session = *detail::session_of(store_);
    const auto root = detail::select_one(session, "latest");
    mc::Packer packer{session.chunks(),
                      keys,
                      detail::File::in_memory("spool"),
                      {.piece_bytes = piece_bytes},
                      detail::no_progress()};
    return packer.pack(detail::StoredImage::of(session.chunks(), root, ""));
  }

  Scratch scratch;
  std::string content;
  mc::ImageKeys keys;

 private:
  Store store_;
};

/// Packets take two ticks, or three if `reorders` is set and chance has it so.
class LossyNetwork {
 public:
  static constexpr double kTickSeconds = 0.0005;

  struct Machine {
    Machine(std::string path, double chance) : target{std::move(path)}, loss{chance} {}

    std::string target;
    double loss;  ///< The chance that a packet to or from it is lost.
    Progress progress;
    std::optional<mc::Receiver> receiver;  ///< Empty once it has ended.
    std::optional<ReceiveReport> report;
    std::string error;
  };

  /// The caller keeps `disk` alive.
  LossyNetwork(StoredDisk& disk, std::size_t piece_bytes, const SendOptions& options = {},
               unsigned seed = 1)
      : disk_{&disk}, piece_bytes_{piece_bytes}, options_{options}, random_{seed} {
    start_sender();
  }

  /// Packs the image anew, as a process that is started again does.
  void start_sender() {
    sender.reset();
    image = disk_->pack(piece_bytes_);
    sender.emplace(image, disk_->keys, options_, random_() | 1U);
  }

  Machine& join(const std::string& name, double loss = 0, ReceiveOptions options = {}) {
    Machine& machine = machines.emplace_back(disk_->scratch / name, loss);
    options.cache_folder = disk_->scratch / "cache";
    machine.receiver.emplace(
        disk_->keys, mc::Receiver::Settings{image.digest, {machine.target}, options, random_(), 1},
        machine.progress);
    return machine;
  }

  /// Puts a packet on its way to every receiver.
  void broadcast(const Buffer& packet) {
    const auto shared = std::make_shared<const Buffer>(packet);
    for (Machine& machine : machines) {
      if (!machine.receiver || happens(machine.loss)) continue;
      in_flight_[reorders && happens(0.1) ? 3 : 2].push_back({&machine, shared});
    }
  }

  void run_until(const std::function<bool()>& is_over) {
    for (const double limit = now + 600; !is_over(); tick()) ASSERT_LT(now, limit);
  }

  void run_for(double seconds) {
    run_until([&, end = now + seconds] { return now >= end; });
  }

  /// Runs until every receiver has ended, and their last packets have arrived.
  void run() {
    run_until([&] {
      return std::ranges::none_of(machines, [](auto& one) { return one.receiver.has_value(); });
    });
    run_for(0.01);
  }

  [[nodiscard]] bool has_image(const Machine& machine) const {
    EXPECT_EQ(machine.error, "");
    return machine.report && read_file(machine.target) == disk_->content;
  }

  bool happens(double chance) { return static_cast<double>(random_() % 10000) < chance * 10000; }

  mc::PackedImage image;
  std::optional<mc::Sender> sender;
  std::deque<Machine> machines;
  /// Sees each packet of the sender, and may change it. Returns whether it goes on.
  std::function<bool(Buffer&)> on_the_way = [](Buffer&) { return true; };
  bool reorders = false;
  double now = 1000;
  std::uint64_t sent_bytes = 0;  ///< All that the sender has sent, as counted on the wire.

 private:
  struct InFlight {
    Machine* to;  // Null for the sender.
    std::shared_ptr<const Buffer> packet;
  };

  void tick() {
    now += kTickSeconds;
    const std::vector<InFlight> arrived = std::move(in_flight_.front());
    in_flight_.pop_front();
    in_flight_.emplace_back();
    for (const InFlight& one : arrived) {
      if (one.to != nullptr) {
        step(*one.to, [&](mc::Receiver& receiver) { receiver.receive(*one.packet); });
      } else if (sender) {
        sender->receive(*one.packet, now);
      }
    }
    while (auto packet = sender ? sender->next_packet(now) : std::nullopt) {
      sent_bytes += packet->size();
      if (on_the_way(*packet)) broadcast(*packet);
    }
    for (Machine& machine : machines) {
      step(machine, [&](mc::Receiver& receiver) {
        if (auto request = receiver.next_request(now)) send(machine, std::move(*request));
      });
    }
  }

  void step(Machine& machine, const std::function<void(mc::Receiver&)>& work) {
    if (!machine.receiver) return;
    try {
      work(*machine.receiver);
      if (!machine.receiver->is_complete()) return;
      machine.report = machine.receiver->finish();
      send(machine, machine.receiver->farewell());
    } catch (const Error& error) {
      machine.error = error.what();
    }
    machine.receiver.reset();
  }

  void send(const Machine& from, Buffer request) {
    if (happens(from.loss)) return;
    in_flight_[2].push_back({nullptr, std::make_shared<const Buffer>(std::move(request))});
  }

  StoredDisk* disk_;
  std::size_t piece_bytes_;
  SendOptions options_;
  std::mt19937_64 random_;
  std::deque<std::vector<InFlight>> in_flight_{4};  // By the ticks until they arrive.
};

}  // namespace shardwell::testing
