#pragma once

#include "shardwell/os/detail/environment.hpp"
