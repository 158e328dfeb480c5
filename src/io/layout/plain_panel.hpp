#pragma once

#include "symnmf/input.hpp"

namespace symnmf {

/// Whether a table with the panel's dates, names and values would be read just as the panel is: a
/// row a day, and each column an instrument under its heading.
bool reads_as_it_stands(const HostPanel& panel, Layout asked);

}  // namespace symnmf
