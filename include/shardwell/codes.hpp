#pragma once

// Erasure codes on raw blocks. Needs C++20 and the standard library, and no other flag or library.

#include "shardwell/codes/block_lists.hpp"
#include "shardwell/codes/code.hpp"
#include "shardwell/codes/padded.hpp"
#include "shardwell/codes/recovery_equations.hpp"
#include "shardwell/codes/recovery_schedule.hpp"
#include "shardwell/codes/repair_workspace.hpp"
#include "shardwell/codes/shamir.hpp"
#include "shardwell/codes/signature.hpp"
