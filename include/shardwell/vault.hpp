#pragma once

// Vaults: files kept secret by splitting them over independent archives, with no key.

#include "shardwell/vault/types.hpp"
#include "shardwell/vault/vault.hpp"
