#pragma once

// The vocabulary of volumes. It is in the layer below, where a store copies its volumes.

#include "shardwell/archive/version.hpp"
