#pragma once

#include "symnmf/io/array_file.hpp"

namespace symnmf {

/// Throws, naming the first entry of these rows that FP32 cannot hold.
[[noreturn]] void report_unusable_entry(const ArrayFile& file, Range rows);
/// Calls visit(places in the list, their whole rows) on some of this rank's rows of a stored
/// matrix.
void for_chosen_rows(const ArrayFile& file, const Partition& rows, const std::vector<int>& local,
                     const std::function<void(Range, In)>& visit);

}  // namespace symnmf
