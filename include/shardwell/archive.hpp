#pragma once

// The archive: deduplicated, erasure-coded snapshots and puts. Link with shardwell::store.

#include "shardwell/archive/browser.hpp"
#include "shardwell/archive/devices.hpp"
#include "shardwell/archive/image.hpp"
#include "shardwell/archive/keys.hpp"
#include "shardwell/archive/partition.hpp"
#include "shardwell/archive/private_files.hpp"
#include "shardwell/archive/recode.hpp"
#include "shardwell/archive/rewrite.hpp"
#include "shardwell/archive/store.hpp"
#include "shardwell/archive/survey.hpp"
#include "shardwell/archive/tar.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/device/memory.hpp"
#include "shardwell/store/prometheus.hpp"
