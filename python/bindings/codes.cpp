// Binds erasure codes on raw blocks, and their repair plans.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "blocks.hpp"
#include "results.hpp"
#include "shardwell/codes/code.hpp"
#include "shardwell/codes/padded.hpp"
#include "shardwell/codes/recovery_equations.hpp"
#include "shardwell/codes/recovery_schedule.hpp"
#include "shardwell/codes/signature.hpp"
#include "shardwell/gf/any_field.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(RecoveryEquations, reads, is_complete);

namespace {

constexpr BlockList kInputs{"blocks", "each block"};
constexpr BlockList kStripe{.name = "blocks", .each = "each block", .allows_gaps = true};
constexpr BlockList kParity{"parity", "each parity block", Borrowed::Access::kWrite, true};

/// The length of a new block in a stripe whose longest has `longest_bytes`.
std::size_t new_block_bytes(const Code& code, std::size_t longest_bytes, bool pad) {
  const std::size_t word = code.word_bytes();
  return pad ? (longest_bytes + word - 1) / word * word : longest_bytes;
}

py::list encode_raw(const Code& code, py::handle blocks, py::handle out, bool pad) {
  const PinnedBlocks<Block> data{blocks, kInputs};
  detail::check_count(data.blocks().size(), code.k(), "data blocks");
  const OutputBlocks parity{out, code.m(), new_block_bytes(code, data.block_bytes(), pad)};
  {
    const ReleaseUnlessBrief release{code.k(), code.m(), parity.blocks()[0].size()};
    if (pad) {
      encode_padded(code, data.blocks(), parity.blocks());
    } else {
      code.encode_blocks(data.blocks(), parity.blocks());
    }
  }
  return parity.objects();
}

/// Rebuilds `lost`, and returns those of them that `partial` lets it leave.
IndexList rebuild(const Code& code, const std::vector<MutableBlock>& stripe, const IndexList& lost,
                  bool partial, bool pad) {
  if (!pad && partial) return code.repair_partially(stripe, lost);
  if (!pad) {
    code.repair_blocks(stripe, lost);
    return {};
  }
  IndexList beyond_repair = partial ? code.unrecoverable(lost) : IndexList{};
  IndexList repairable;
  std::ranges::set_difference(lost, beyond_repair, std::back_inserter(repairable));
  repair_padded(code, stripe, repairable, beyond_repair);
  return beyond_repair;
}

/// Returns `blocks` with the rebuilt block in place of each None.
py::list repair_raw(const Code& code, py::handle blocks, py::handle out, bool partial, bool pad) {
  PinnedBlocks<MutableBlock> given{blocks, kStripe};
  std::vector<MutableBlock>& stripe = given.blocks();
  detail::check_count(stripe.size(), code.n(), "blocks");
  const IndexList& lost = given.missing();
  const std::size_t block_bytes = new_block_bytes(code, given.block_bytes(), pad);
  const OutputBlocks rebuilt{out, lost.size(), block_bytes};
  for (std::size_t i = 0; i < lost.size(); ++i) stripe[lost[i]] = rebuilt.blocks()[i];
  IndexList beyond_repair;
  {
    // Planning costs more than a short block does, and at most as much as eliminating m columns.
    const ReleaseUnlessBrief release{code.n(), std::max(lost.size(), code.m()), block_bytes};
    beyond_repair = rebuild(code, stripe, lost, partial, pad);
  }
  py::list result{given.objects()};
  for (std::size_t i = 0; i < lost.size(); ++i) result[lost[i]] = rebuilt.objects()[i];
  for (const std::size_t block : beyond_repair) result[block] = py::none{};
  return result;
}

void accumulate_raw(const Code& code, std::size_t index, py::handle block, py::handle parity,
                    bool pad) {
  const Borrowed added{block, "the block"};
  const PinnedBlocks<MutableBlock> sums{parity, kParity};
  const ReleaseUnlessBrief release{1, code.m(), added.bytes().size()};
  if (pad) return accumulate_padded(code, index, added.bytes(), sums.blocks());
  code.accumulate_parity(index, added.bytes(), sums.blocks());
}

void update_raw(const Code& code, std::size_t index, py::handle old_block, py::handle new_block,
                py::handle parity, bool pad) {
  const Borrowed before{old_block, "the block"};
  const Borrowed after{new_block, "the block"};
  const PinnedBlocks<MutableBlock> sums{parity, kParity};
  const ReleaseUnlessBrief release{2, code.m(), sums.block_bytes()};
  if (pad) return update_padded(code, index, before.bytes(), after.bytes(), sums.blocks());
  code.update_parity(index, before.bytes(), after.bytes(), sums.blocks());
}

bool verify_raw(const Code& code, py::handle blocks) {
  const PinnedBlocks<Block> given{blocks, kStripe};
  const py::gil_scoped_release release;
  return code.verify(given.blocks(), given.missing());
}

IndexList locate_raw(const Code& code, py::handle blocks) {
  const PinnedBlocks<Block> given{blocks, kStripe};
  const py::gil_scoped_release release;
  return code.locate_corruption(given.blocks(), given.missing());
}

/// With `only_ranges`, `blocks` holds just the bytes of the plan's ranges.
py::list execute_plan(const RepairPlan& plan, py::handle blocks, py::handle out, bool only_ranges) {
  const PinnedBlocks<Block> pinned{blocks, kInputs};
  const std::vector<Block>& in = pinned.blocks();
  const std::size_t block_bytes = only_ranges && !in.empty() && !plan.reads().empty()
                                      ? plan.block_bytes_for(in[0].size())
                                      : pinned.block_bytes();
  const OutputBlocks rebuilt{out, plan.rebuilds().size(), block_bytes};
  {
    const ReleaseUnlessBrief release{in.size(), plan.rebuilds().size(), block_bytes};
    if (only_ranges) {
      plan.execute_ranges(in, rebuilt.blocks());
    } else {
      plan.execute(in, rebuilt.blocks());
    }
  }
  return rebuilt.objects();
}

std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> range_tuples(
    const RepairPlan& plan, std::size_t block_bytes) {
  std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> tuples;
  for (const BlockRange& range : plan.ranges(block_bytes)) {
    tuples.emplace_back(range.block, range.offset, range.size_bytes);
  }
  return tuples;
}

std::vector<std::vector<std::uint32_t>> matrix_rows(const gf::Matrix& matrix) {
  std::vector<std::vector<std::uint32_t>> rows(matrix.rows());
  for (std::size_t r = 0; r < rows.size(); ++r) {
    rows[r].assign(matrix.row(r).begin(), matrix.row(r).end());
  }
  return rows;
}

IndexList index_list(BlockIndices blocks) { return {blocks.begin(), blocks.end()}; }

std::pair<unsigned, bool> width_and_planes(const FieldSpec& field) {
  return {field.width, field.layout == gf::Layout::kPlanes};
}

Algorithm algorithm_named(Text name) {
  if (name == "auto") return Algorithm::kAuto;
  return name == "fft" ? Algorithm::kFft : Algorithm::kMatrix;
}

const char* algorithm_name(Algorithm used) { return used == Algorithm::kFft ? "fft" : "matrix"; }

void define_planning(py::class_<Code>& type) {
  type.def(
          "unrecoverable",
          [](const Code& code, const IndexList& lost) { return code.unrecoverable(lost); },
          WithoutGil{})
      .def(
          "plan_repair",
          [](const Code& code, const IndexList& lost, IndexList unavailable,
             std::vector<double> costs, std::uint64_t steps) {
            return code.plan_repair(lost, {std::move(unavailable), std::move(costs), steps});
          },
          WithoutGil{})
      .def("recovery_equations",
           [](const Code& code, std::size_t block, IndexList unavailable, std::size_t limit,
              std::uint64_t steps) {
             return without_gil([&] {
               return recovery_equations(code, block, {std::move(unavailable), limit, steps});
             });
           })
      .def(
          "schedule",
          [](const Code& code, std::size_t device, bool rotated, IndexList unavailable,
             std::size_t max_depth, std::uint64_t steps) {
            const ScheduleOptions options{std::move(unavailable), max_depth, steps};
            auto found = rotated ? rotated_schedule(code, device, options)
                                 : simultaneous_schedule(code, device, options);
            return std::tuple{std::move(found.plans), std::move(found.load), found.is_optimal};
          },
          WithoutGil{});
}

py::bytes sign_block(const Signer& signer, const py::handle& block) {
  const Borrowed input{block, "the block"};
  return py::bytes{as_text(without_gil([&] { return signer.sign(input.bytes()); }))};
}

}  // namespace

void register_codes(py::module_ module) {
  py::class_<RepairPlan>{module, "RepairPlan"}
      .def("reads", [](const RepairPlan& plan) { return index_list(plan.reads()); })
      .def("rebuilds", [](const RepairPlan& plan) { return index_list(plan.rebuilds()); })
      .def("is_minimal", &RepairPlan::is_minimal)
      .def("matrix", [](const RepairPlan& plan) { return matrix_rows(plan.matrix()); })
      .def("algorithm", [](const RepairPlan& plan) { return algorithm_name(plan.algorithm()); })
      .def("ranges", &range_tuples)
      .def("read_size", &RepairPlan::read_size)
      .def("execute", &execute_plan);

  py::class_<Code> type{module, "Code"};
  type.def(py::init([](const std::string& spec, const gf::AnyField* backend, Text algorithm) {
        const py::gil_scoped_release release;
        return backend == nullptr ? Code{spec, algorithm_named(algorithm)} : Code{spec, *backend};
      }))
      .def("spec", &Code::spec)
      .def("k", &Code::k)
      .def("m", &Code::m)
      .def("distance", &Code::distance, WithoutGil{})
      .def("distance_is_exact", &Code::distance_is_exact, WithoutGil{})
      .def("word_bytes", &Code::word_bytes)
      .def("algorithm", [](const Code& code) { return algorithm_name(code.algorithm()); })
      .def("sub_blocks", &Code::sub_blocks)
      .def("field", [](const Code& code) { return width_and_planes(code.field()); })
      .def("is_cantor", [](const Code& code) { return code.field().cantor; })
      .def("parity_matrix", [](const Code& code) { return matrix_rows(code.parity_matrix()); })
      .def("encode_blocks", &encode_raw)
      .def("repair_blocks", &repair_raw)
      .def("accumulate_parity", &accumulate_raw)
      .def("update_parity", &update_raw)
      .def("verify", &verify_raw)
      .def("locate_corruption", &locate_raw);
  define_planning(type);
  register_stripes(module);
  py::class_<Signer>(module, "Signer").def(py::init<Code>()).def("sign", sign_block);

  module.def("field_of_spec",
             [](const std::string& spec) { return width_and_planes(parse_spec(spec)->field()); });
  module.attr("SEARCH_STEPS") = kDefaultSearchSteps;
  module.attr("SCHEDULE_STEPS") = ScheduleOptions{}.search_steps;
}

}  // namespace shardwell::python
