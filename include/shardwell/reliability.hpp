#pragma once

// How likely a code is to lose data, and which code and placement to use.

#include "shardwell/reliability/analysis.hpp"
#include "shardwell/reliability/assumptions.hpp"
#include "shardwell/reliability/drive_log.hpp"
#include "shardwell/reliability/goal.hpp"
#include "shardwell/reliability/minimal_erasures.hpp"
#include "shardwell/reliability/placement.hpp"
#include "shardwell/reliability/power.hpp"
#include "shardwell/reliability/regional_event.hpp"
#include "shardwell/reliability/sensor_plan.hpp"
#include "shardwell/reliability/simulator.hpp"
#include "shardwell/reliability/yearly_loss.hpp"
