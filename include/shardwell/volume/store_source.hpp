#pragma once

// Optional, for shorter builds. Define SHARDWELL_SEPARATE_STORE for a whole program and include
// this in exactly one of its source files: the store is then compiled there and nowhere else.

#include "shardwell/volume.hpp"

#ifdef SHARDWELL_SEPARATE_STORE
#include "shardwell/dedup/dedup_source.hpp"
#include "shardwell/impl/browser.hpp"
#include "shardwell/impl/devices.hpp"
#include "shardwell/impl/image.hpp"
#include "shardwell/impl/keys.hpp"
#include "shardwell/impl/multicast.hpp"
#include "shardwell/impl/partition.hpp"
#include "shardwell/impl/private_files.hpp"
#include "shardwell/impl/prometheus.hpp"
#include "shardwell/impl/recode.hpp"
#include "shardwell/impl/rewrite.hpp"
#include "shardwell/impl/store.hpp"
#include "shardwell/impl/survey.hpp"
#include "shardwell/impl/tar.hpp"
#include "shardwell/impl/vault.hpp"
#include "shardwell/impl/volume.hpp"
#include "shardwell/impl/volume_file.hpp"
#include "shardwell/impl/volume_links.hpp"
#endif
