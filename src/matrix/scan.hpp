#pragma once

#include "symnmf/io/array_file.hpp"

namespace symnmf {

/// Throws, naming the first entry of these rows that FP32 cannot hold.
[[noreturn]] void report_unusable_entry(const ArrayFile& file, Range rows);

}  // namespace symnmf
