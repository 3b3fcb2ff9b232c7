#pragma once

// Volumes: writable folders in a store, in which every change is a version.

#include "shardwell/archive.hpp"
#include "shardwell/volume/file.hpp"
#include "shardwell/volume/volume.hpp"
