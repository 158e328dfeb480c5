#pragma once

// Vendors adjust, correct, rename and drop. Digests of each instrument's returns tell a file that
// has been through that from an unrelated one.

#include <string>
#include <vector>

#include "src/core/view.hpp"

namespace symnmf {

/// Windows before `since` know the instrument by its former name.
struct Renaming {
  std::string former;
  std::string name;
  Index since = 0;
};

/// Of all instruments, over the same days.
struct Digests {
  std::vector<std::string> names;
  std::vector<float> values;  ///< an equal number for each name
};

/// For each of `names`, its row among the `stored` names of that window, or -1 if it had none.
std::vector<Index> match_rows(const std::vector<std::string>& names,
                              std::vector<std::string> stored,
                              const std::vector<Renaming>& renamings, Index window);
/// Instruments that are gone, and whose returns a new name now has. `rows` is from match_rows().
std::vector<Renaming> find_renamings(const Digests& now, const Digests& stored,
                                     const std::vector<Index>& rows, Index since);
/// Whether at least half of the instruments that had returns, then and now, have much the same.
bool related(const Digests& now, const Digests& stored, const std::vector<Index>& rows);
/// Marks the instruments whose returns differ by more than the rounding of numbers.
void mark_restated(const Digests& now, const Digests& stored, const std::vector<Index>& rows,
                   std::vector<bool>& restated);

}  // namespace symnmf
