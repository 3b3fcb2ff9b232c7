#pragma once

// The energy that sensor nodes spend to keep their data on other nodes. docs/guides/sensors.md
// describes the model.

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "shardwell/reliability/assumptions.hpp"
#include "shardwell/reliability/group_code.hpp"
#include "shardwell/reliability/regional_event.hpp"
#include "shardwell/reliability/sensor_network.hpp"

namespace shardwell::reliability {

/// What a node's radio, flash and processor cost. The default radio draws 62.5 mW at 250 kbit/s.
/// The processor, and the ratio of sending to storing, are those of Bhatnagar and others.
struct EnergyModel {
  double send_joules_per_byte = 2e-6;  ///< For one hop, with its retransmissions.
  double receive_joules_per_byte = 2e-6;
  double flash_joules_per_byte = 1e-8;  ///< To read or to write.
  double processor_watts = 0.094;
  double xor_bytes_per_second = 13.3e6;  ///< The data that an XOR code encodes.

  /// The data that Reed-Solomon encodes, or that is signed.
  double field_bytes_per_second = 2.26e6;

  double chunk_bytes = 4096;   ///< A node sends out its data whenever it has this much.
  double message_bytes = 16;   ///< A greeting, a request for signatures, or the answer to either.
  double signature_bytes = 8;  ///< Added to an answer, for each block.

  /// Throws InvalidArgument if a figure is out of range.
  void check() const {
    detail::check_between(send_joules_per_byte, 0, 1, "the joules to send a byte");
    detail::check_between(receive_joules_per_byte, 0, 1, "the joules to receive a byte");
    detail::check_between(flash_joules_per_byte, 0, 1, "the joules to store a byte");
    detail::check_between(processor_watts, 0, 1e6, "the processor's watts");
    detail::check_between(xor_bytes_per_second, 1, 1e18, "the speed of XOR in bytes a second");
    detail::check_between(field_bytes_per_second, 1, 1e18,
                          "the speed of the field in bytes a second");
    detail::check_between(chunk_bytes, 1, 1e18, "the bytes of a chunk");
    detail::check_between(message_bytes, 0, 1e9, "the bytes of a message");
    detail::check_between(signature_bytes, 0, 1e9, "the bytes of a signature");
  }
};

/// What the nodes of a network gather, what destroys it, and what their work costs.
struct SensorModel {
  /// What each node gathers. It is kept until the end of the year, so on average half is there.
  double data_bytes_per_year = 0;

  double afr = Assumptions{}.afr;  ///< The failures a year of a node that gives no rate.
  std::vector<RegionalEvent> events{};
  EnergyModel energy{};

  /// Throws InvalidArgument if a figure is out of range.
  void check() const {
    detail::check_between(data_bytes_per_year, 1, 1e18, "a node's bytes of data a year");
    detail::check_between(afr, 0, 1e4, "a node's failures a year");
    detail::check_events(events);
    energy.check();
  }
};

/// Joules a year, by what they are spent on.
struct EnergyUse {
  double encode_joules = 0;
  double send_joules = 0;  ///< To send, pass on and receive new blocks.
  double store_joules = 0;
  double verify_joules = 0;  ///< To read and sign blocks, and to ask for and send the signatures.
  double repair_joules = 0;  ///< To rebuild the blocks of nodes that fail.

  /// Returns the sum.
  [[nodiscard]] double joules() const noexcept {
    return encode_joules + send_joules + store_joules + verify_joules + repair_joules;
  }
};

namespace detail {

/// Adds up what each node of a network spends on the groups of one code.
class EnergyMeter {
 public:
  /// The caller keeps the arguments alive.
  EnergyMeter(const GroupCode& code, const SensorNetwork& network, const SensorModel& model)
      : code_{&code},
        network_{&network},
        model_{&model},
        energy_{model.energy},
        block_bytes_{model.data_bytes_per_year / static_cast<double>(code.code.k())},
        spent_(network.size()) {}

  /// Charges for a year of the data of `group[0]`.
  void add_group(std::span<const std::size_t> group) {
    const std::size_t origin = group[0];
    const double greetings =
        model_->data_bytes_per_year / energy_.chunk_bytes * energy_.message_bytes;
    spent_[origin].encode_joules += model_->data_bytes_per_year * coding_joules_per_byte();
    for (std::size_t member = 0; member < group.size(); ++member) {
      const std::size_t node = group[member];
      const auto blocks = static_cast<double>(code_->blocks_of(member).size());
      const double bytes = blocks * block_bytes_;
      send(origin, node, greetings + bytes, &EnergyUse::send_joules);
      send(node, origin, greetings, &EnergyUse::send_joules);
      spent_[node].store_joules += bytes * energy_.flash_joules_per_byte;

      send(origin, node, energy_.message_bytes, &EnergyUse::verify_joules);
      send(node, origin, energy_.message_bytes + blocks * energy_.signature_bytes,
           &EnergyUse::verify_joules);
      spent_[node].verify_joules += bytes * kMeanFill *
                                    (energy_.flash_joules_per_byte +
                                     energy_.processor_watts / energy_.field_bytes_per_second);
      add_repairs(group, member);
    }
  }

  /// Returns what `node` spends if every block is verified each `verify_hours`. Zero is never.
  [[nodiscard]] EnergyUse of(std::size_t node, double verify_hours) const noexcept {
    EnergyUse use = spent_[node];
    use.verify_joules *= verify_hours == 0 ? 0 : kHoursPerYear / verify_hours;
    return use;
  }

  /// Returns the sum of that over all nodes, times `scale`.
  [[nodiscard]] EnergyUse total(double verify_hours, double scale = 1) const noexcept {
    EnergyUse sum;
    for (std::size_t node = 0; node < spent_.size(); ++node) {
      const EnergyUse use = of(node, verify_hours);
      for (const Purpose purpose :
           {&EnergyUse::encode_joules, &EnergyUse::send_joules, &EnergyUse::store_joules,
            &EnergyUse::verify_joules, &EnergyUse::repair_joules}) {
        sum.*purpose += use.*purpose * scale;
      }
    }
    return sum;
  }

 private:
  using Purpose = double EnergyUse::*;
  static constexpr double kMeanFill = 0.5;  // The share of a year's data that is there on average.

  [[nodiscard]] double coding_joules_per_byte() const {
    const bool is_xor = engine_of(code_->code).is_xor();
    if (is_xor && code_->code.k() == 1) return 0;  // A mirror computes nothing.
    return energy_.processor_watts /
           (is_xor ? energy_.xor_bytes_per_second : energy_.field_bytes_per_second);
  }

  void send(std::size_t from, std::size_t to, double bytes, Purpose purpose) noexcept {
    if (from == to) return;
    for (std::size_t node = 0; node < spent_.size(); ++node) {
      const double per_byte = (node == to ? 0 : energy_.send_joules_per_byte) +
                              (node == from ? 0 : energy_.receive_joules_per_byte);
      spent_[node].*purpose += network_->share_through(node, from, to) * bytes * per_byte;
    }
  }

  /// A node that fails is replaced where it stood, and fetches what the code's repair plan reads.
  void add_repairs(std::span<const std::size_t> group, std::size_t member) {
    const std::vector<std::size_t> lost = code_->blocks_of(member);
    if (!code_->code.can_recover(lost)) return;
    const std::size_t node = group[member];
    const StorageNode& failing = network_->nodes()[node];
    double failures = failing.afr.value_or(model_->afr);
    for (const RegionalEvent& event : model_->events) {
      failures += event.strikes_per_year(failing.position);
    }
    const double bytes = failures * block_bytes_ * kMeanFill;
    // An MDS code may read any k blocks, so it reads the nearest.
    RepairOptions nearest;
    for (std::size_t block = 0; engine_of(code_->code).is_mds() && block < code_->code.n();
         ++block) {
      nearest.costs.push_back(
          static_cast<double>(network_->hops(group[block % group.size()], node)));
    }
    const RepairPlan plan = code_->code.plan_repair(lost, nearest);
    for (const std::size_t block : plan.reads()) {
      const double read = bytes * plan.read_size() / static_cast<double>(plan.reads().size());
      const std::size_t holder = group[block % group.size()];
      spent_[holder].repair_joules += read * energy_.flash_joules_per_byte;
      send(holder, node, read, &EnergyUse::repair_joules);
      spent_[node].repair_joules += read * coding_joules_per_byte();
    }
    spent_[node].repair_joules +=
        static_cast<double>(lost.size()) * bytes * energy_.flash_joules_per_byte;
  }

  const GroupCode* code_;
  const SensorNetwork* network_;
  const SensorModel* model_;
  EnergyModel energy_;
  double block_bytes_;
  std::vector<EnergyUse> spent_;  // By each node, with one verification in the year.
};

}  // namespace detail

/// Returns what the whole network spends in a year to keep the data of node `group[0]` on `group`,
/// and to verify it every `verify_hours`, or never if that is zero. Throws InvalidArgument for an
/// invalid model, and unless `group` has a different node for each member.
[[nodiscard]] inline EnergyUse energy_use(const GroupCode& code, const SensorNetwork& network,
                                          std::span<const std::size_t> group,
                                          const SensorModel& model, double verify_hours = 0) {
  using shardwell::detail::refuse;
  model.check();
  detail::check_between(verify_hours, 0, 1e15, "the hours between verifications");
  if (group.empty() || group.size() != code.size || code.size > code.code.n()) {
    refuse({code.name, " needs a group of ", code.size, " nodes, not ", group.size()});
  }
  for (const std::size_t node : group) {
    if (node >= network.size()) refuse({"there is no node ", node});
    if (std::ranges::count(group, node) > 1) {
      refuse({network.nodes()[node].name, " is in the group twice"});
    }
  }
  detail::EnergyMeter meter{code, network, model};
  meter.add_group(group);
  return meter.total(verify_hours);
}

}  // namespace shardwell::reliability
