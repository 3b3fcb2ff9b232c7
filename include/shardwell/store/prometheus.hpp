#pragma once

// A store's Status as metrics for Prometheus.

#include <string>

#include "shardwell/core/detail/separate.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell {

/// Returns `status` as gauges in Prometheus' text format, each with the store's id as the label
/// `store`. `shardwell_findings` counts what `check_status` finds with `limits`. What is not known,
/// as in a locked store, has no sample.
std::string prometheus_text(const Status& status, const StatusLimits& limits = {});

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/prometheus.hpp"
#endif
