#pragma once

// Optional, for shorter builds. Define SHARDWELL_SEPARATE_STORE for a whole program and include
// this in exactly one of its source files: the store is then compiled there and nowhere else.

#include "shardwell/volume.hpp"

#ifdef SHARDWELL_SEPARATE_STORE
#include "shardwell/archive/detail/store.inl"
// The others build on that one.
#include "shardwell/archive/detail/browser.inl"
#include "shardwell/archive/detail/devices.inl"
#include "shardwell/archive/detail/image.inl"
#include "shardwell/archive/detail/keys.inl"
#include "shardwell/archive/detail/private_files.inl"
#include "shardwell/archive/detail/recode.inl"
#include "shardwell/archive/detail/survey.inl"
#include "shardwell/volume/detail/volume.inl"
// And these on volumes.
#include "shardwell/volume/detail/file.inl"
#include "shardwell/volume/detail/upkeep.inl"
#endif
