// All of the MD6 API.
#pragma once

#include "tercet/md6/hash.hpp"
