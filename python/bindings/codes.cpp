// Binds erasure codes on raw blocks, and their repair plans.

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "results.hpp"
#include "shardwell/codes/code.hpp"
#include "shardwell/codes/recovery_equations.hpp"
#include "shardwell/codes/recovery_schedule.hpp"
#include "shardwell/gf/any_field.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(RecoveryEquations, reads, is_complete);

namespace {

using IndexList = std::vector<std::size_t>;

/// Pins a list of Python buffers and presents them as blocks. Create and destroy it with the GIL
/// held.
class PinnedBlocks {
 public:
  enum class Gaps : bool { kRefused, kAllowed };

  /// With Gaps::kAllowed, None becomes an empty block that is listed in `missing`.
  PinnedBlocks(const py::list& objects, const char* what, Borrowed::Access access, Gaps gaps) {
    pins_.reserve(objects.size());
    blocks_.reserve(objects.size());
    for (const py::handle object : objects) {
      if (gaps == Gaps::kAllowed && object.is_none()) {
        missing_.push_back(blocks_.size());
        blocks_.emplace_back();
      } else {
        blocks_.push_back(pins_.emplace_back(object, what, access).bytes());
      }
    }
  }

  [[nodiscard]] const std::vector<MutableBlock>& blocks() const noexcept { return blocks_; }
  [[nodiscard]] std::vector<Block> view() const { return {blocks_.begin(), blocks_.end()}; }
  [[nodiscard]] const IndexList& missing() const noexcept { return missing_; }
  [[nodiscard]] std::size_t block_bytes() const noexcept {
    return pins_.empty() ? 0 : pins_[0].bytes().size();
  }

 private:
  std::vector<Borrowed> pins_;
  std::vector<MutableBlock> blocks_;
  IndexList missing_;
};

PinnedBlocks pin_inputs(const py::list& objects,
                        PinnedBlocks::Gaps gaps = PinnedBlocks::Gaps::kRefused) {
  return {objects, "each block", Borrowed::Access::kRead, gaps};
}

/// The output blocks of a call: the buffers in `out`, or new `bytes` objects if `out` is None.
class OutputBlocks {
 public:
  OutputBlocks(const py::object& out, std::size_t count, std::size_t block_bytes)
      : objects_{out.is_none() ? py::list{} : py::list{out}},
        given_{objects_, "each block of out", Borrowed::Access::kWrite,
               PinnedBlocks::Gaps::kRefused},
        blocks_{given_.blocks()} {
    while (out.is_none() && blocks_.size() < count) {
      const NewBytes bytes{block_bytes};
      objects_.append(bytes.object);
      blocks_.push_back(bytes.contents);
    }
    if (blocks_.size() != count) {
      detail::refuse({"out must hold ", count, " buffers, not ", blocks_.size()});
    }
  }

  [[nodiscard]] const py::list& objects() const noexcept { return objects_; }
  [[nodiscard]] const std::vector<MutableBlock>& blocks() const noexcept { return blocks_; }

 private:
  py::list objects_;
  PinnedBlocks given_;
  std::vector<MutableBlock> blocks_;
};

py::list encode_raw(const Code& code, const py::list& blocks, const py::object& out) {
  const PinnedBlocks data = pin_inputs(blocks);
  detail::check_count(data.blocks().size(), code.k(), "data blocks");
  const OutputBlocks parity{out, code.m(), data.block_bytes()};
  without_gil([&] { code.encode_blocks(data.view(), parity.blocks()); });
  return parity.objects();
}

/// Replaces each None in `blocks` with the rebuilt block. The caller passes its own copy of the
/// list.
void repair_raw(const Code& code, const py::list& blocks, const py::object& out, bool partial) {
  const PinnedBlocks given = pin_inputs(blocks, PinnedBlocks::Gaps::kAllowed);
  detail::check_count(given.blocks().size(), code.n(), "blocks");
  const IndexList& lost = given.missing();
  const OutputBlocks rebuilt{out, lost.size(), given.block_bytes()};
  std::vector<MutableBlock> stripe = given.blocks();
  for (std::size_t i = 0; i < lost.size(); ++i) stripe[lost[i]] = rebuilt.blocks()[i];
  IndexList beyond_repair;
  {
    const py::gil_scoped_release release;
    if (partial) {
      beyond_repair = code.repair_partially(stripe, lost);
    } else {
      code.repair_blocks(stripe, lost);
    }
  }
  for (std::size_t i = 0; i < lost.size(); ++i) blocks[lost[i]] = rebuilt.objects()[i];
  for (const std::size_t block : beyond_repair) blocks[block] = py::none{};
}

/// Adds `block` to the parity or, if `is_update`, replaces the contribution of `old_block` with it.
void change_parity(const Code& code, std::size_t index, const py::object& old_block,
                   const py::object& block, const py::list& parity, bool is_update) {
  const Borrowed before{is_update ? old_block : block, "the block"};
  const Borrowed after{block, "the block"};
  const PinnedBlocks sums{parity, "each parity block", Borrowed::Access::kWrite,
                          PinnedBlocks::Gaps::kAllowed};
  const py::gil_scoped_release release;
  if (is_update) {
    code.update_parity(index, before.bytes(), after.bytes(), sums.blocks());
  } else {
    code.accumulate_parity(index, after.bytes(), sums.blocks());
  }
}

bool verify_raw(const Code& code, const py::list& blocks) {
  const PinnedBlocks given = pin_inputs(blocks, PinnedBlocks::Gaps::kAllowed);
  const py::gil_scoped_release release;
  return code.verify(given.view(), given.missing());
}

IndexList locate_raw(const Code& code, const py::list& blocks) {
  const PinnedBlocks given = pin_inputs(blocks, PinnedBlocks::Gaps::kAllowed);
  const py::gil_scoped_release release;
  return code.locate_corruption(given.view(), given.missing());
}

py::list execute_plan(const RepairPlan& plan, const py::list& blocks, const py::object& out) {
  const PinnedBlocks in = pin_inputs(blocks);
  const OutputBlocks rebuilt{out, plan.rebuilds().size(), in.block_bytes()};
  without_gil([&] { plan.execute(in.view(), rebuilt.blocks()); });
  return rebuilt.objects();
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

}  // namespace

void register_codes(py::module_ module) {
  py::class_<RepairPlan>{module, "RepairPlan"}
      .def("reads", [](const RepairPlan& plan) { return index_list(plan.reads()); })
      .def("rebuilds", [](const RepairPlan& plan) { return index_list(plan.rebuilds()); })
      .def("is_minimal", &RepairPlan::is_minimal)
      .def("matrix", [](const RepairPlan& plan) { return matrix_rows(plan.matrix()); })
      .def("execute", &execute_plan);

  py::class_<Code> type{module, "Code"};
  type.def(py::init([](const std::string& spec, const gf::AnyField* backend) {
        const py::gil_scoped_release release;
        return backend == nullptr ? Code{spec} : Code{spec, *backend};
      }))
      .def("spec", &Code::spec)
      .def("k", &Code::k)
      .def("m", &Code::m)
      .def("distance", &Code::distance, WithoutGil{})
      .def("distance_is_exact", &Code::distance_is_exact, WithoutGil{})
      .def("word_bytes", &Code::word_bytes)
      .def("field", [](const Code& code) { return width_and_planes(code.field()); })
      .def("parity_matrix", [](const Code& code) { return matrix_rows(code.parity_matrix()); })
      .def("encode_blocks", &encode_raw)
      .def("repair_blocks", &repair_raw)
      .def("change_parity", &change_parity)
      .def("verify", &verify_raw)
      .def("locate_corruption", &locate_raw);
  define_planning(type);

  module.def("field_of_spec",
             [](const std::string& spec) { return width_and_planes(parse_spec(spec)->field()); });
  module.attr("SEARCH_STEPS") = kDefaultSearchSteps;
  module.attr("SCHEDULE_STEPS") = ScheduleOptions{}.search_steps;
}

}  // namespace shardwell::python
