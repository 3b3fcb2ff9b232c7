// sw_plan and sw_workspace.

#include <cstddef>
#include <span>
#include <vector>

#include "arguments.hpp"
#include "handles.hpp"
#include "shardwell/codes/repair_plan.hpp"
#include "shardwell/codes/repair_workspace.hpp"

using namespace shardwell;
using namespace shardwell::c;

struct sw_plan {
  RepairPlan value;
};

struct sw_workspace {
  explicit sw_workspace(const Code& for_code) : code{for_code}, value{code} {}

  Code code;
  RepairWorkspace value;
};

sw_status sw_plan_new(const sw_code* code, const size_t* lost, size_t lost_count,
                      const sw_plan_options* options, sw_plan** plan) {
  return create(plan, "plan", [&] {
    const sw_plan_options given = or_default(options);
    const RepairOptions wanted{
        .unavailable = vector_of(given.unavailable, given.unavailable_count, "unavailable"),
        .costs = vector_of(given.costs, given.cost_count, "costs")};
    return need(code, "code").value.plan_repair(array(lost, lost_count, "lost"), wanted);
  });
}

void sw_plan_free(sw_plan* plan) { delete plan; }

sw_status sw_plan_reads(const sw_plan* plan, size_t* blocks, size_t capacity, size_t* count) {
  return guard(
      [&] { ListResult{blocks, capacity, count, "blocks"}.set(need(plan, "plan").value.reads()); });
}

sw_status sw_plan_rebuilds(const sw_plan* plan, size_t* blocks, size_t capacity, size_t* count) {
  return guard([&] {
    ListResult{blocks, capacity, count, "blocks"}.set(need(plan, "plan").value.rebuilds());
  });
}

sw_status sw_plan_ranges(const sw_plan* plan, size_t block_bytes, sw_range* ranges, size_t capacity,
                         size_t* count) {
  return guard([&] {
    check_length<std::byte>(block_bytes, "block_bytes");
    const std::vector<BlockRange> all = need(plan, "plan").value.ranges(block_bytes);
    const std::span<sw_range> room = ListResult{ranges, capacity, count, "ranges"}.take(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      room[i] = {all[i].block, all[i].offset, all[i].size_bytes};
    }
  });
}

// guard() is spelt out, as in sw_code_encode().
sw_status sw_plan_execute(const sw_plan* plan, const void* const* in, size_t in_count,
                          void* const* out, size_t out_count, size_t block_bytes) try {
  const RepairPlan& self = need(plan, "plan").value;
  const Inputs inputs{in, in_count, self.reads().size(), block_bytes, "in"};
  const Outputs outputs{out, out_count, self.rebuilds().size(), block_bytes, "out"};
  self.execute(*inputs, *outputs);
  return SW_OK;
} catch (...) {
  return fail_with_current_exception();
}

sw_status sw_plan_execute_ranges(const sw_plan* plan, const void* const* in, size_t in_count,
                                 void* const* out, size_t out_count, size_t block_bytes) {
  return guard([&] {
    const RepairPlan& self = need(plan, "plan").value;
    const Inputs inputs{in, in_count, self.reads().size(), block_bytes, "in"};
    const Outputs outputs{out, out_count, self.rebuilds().size(), block_bytes, "out"};
    const std::vector<BlockRange> ranges = self.ranges(block_bytes);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      (*inputs)[i] = (*inputs)[i].first(ranges[i].size_bytes);
    }
    self.execute_ranges(*inputs, *outputs);
  });
}

sw_status sw_workspace_new(const sw_code* code, sw_workspace** workspace) {
  return create(workspace, "workspace", [&] { return need(code, "code").value; });
}

void sw_workspace_free(sw_workspace* workspace) { delete workspace; }

sw_status sw_workspace_repair(sw_workspace* workspace, void* const* blocks, size_t block_count,
                              size_t block_bytes, const size_t* lost, size_t lost_count,
                              const size_t* unavailable, size_t unavailable_count) {
  return guard([&] {
    sw_workspace& self = need(workspace, "workspace");
    const auto unwanted = array(unavailable, unavailable_count, "unavailable");
    const Outputs stripe{blocks,      block_count, self.code.n(),
                         block_bytes, "blocks",    Nulls::kAllowed};
    refuse_nulls_but(*stripe, block_bytes, unwanted);
    self.code.repair_blocks(*stripe, array(lost, lost_count, "lost"), unwanted, self.value);
  });
}
