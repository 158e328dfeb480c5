#pragma once

#include <cstdio>
#include <memory>

#include "src/io/arrays/matrix_rows.hpp"

namespace symnmf {

/// Holds blocks of a rank's rows, in memory or in a file without a name, which therefore never
/// outlasts the process. Rows count from the rank's first.
class RowShelf {
 public:
  /// With an empty `folder`, the blocks stay in memory.
  RowShelf(bool sparse, const std::filesystem::path& folder);

  /// Blocks that share rows must be added from left to right.
  void add(Index first_row, HostRows block);
  /// Whole rows, joined from all the blocks that have a part of them.
  HostRows read(Range rows) const;

 private:
  struct Block {
    Range rows;
    Index entries = 0;
    Index offset = 0;  ///< in the file, of its starts, its columns and then its values
    HostRows held;
  };

  HostRows part_from_file(const Block& block, Range rows) const;

  bool sparse_;
  std::string folder_;
  std::shared_ptr<std::FILE> file_;
  Index file_size_ = 0;
  std::vector<Block> blocks_;
};

}  // namespace symnmf
