#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "src/comm/comm.hpp"

namespace symnmf {

/// Files of one folder that appear together. Each is written under a temporary name and renamed
/// only when all are whole, so a failure leaves an earlier result as it was. All calls are
/// collective.
class OutputSet {
 public:
  /// Makes the folder, and proves that it can be written.
  OutputSet(const Comm& comm, std::filesystem::path folder);
  /// Removes whatever was not committed.
  ~OutputSet();
  OutputSet(const OutputSet&) = delete;
  OutputSet& operator=(const OutputSet&) = delete;

  const std::filesystem::path& folder() const { return folder_; }
  /// Where to write the file that will be called `name`.
  std::filesystem::path stage(const std::string& name);
  /// A place for a file that is never committed.
  std::filesystem::path scratch(const std::string& name);
  /// Rank 0 writes the file.
  void text(const std::string& name, const std::function<void(std::ostream&)>& write);
  /// The file has each rank's part in their order. All format and write at the same time.
  void text_by_rank(const std::string& name, const std::function<void(std::ostream&)>& write);
  /// Waits until what has been written is on the disk. commit() does so too.
  void flush();
  /// Renames the files in the order of their staging. First removes those of `outdated` that this
  /// set does not replace.
  void commit(const std::vector<std::string>& outdated = {});
  /// Removes what killed runs left under a temporary name: of one file, or of any.
  void remove_leftovers(const std::string& name = "") const;

 private:
  /// On one rank. Returns how many bytes it wrote.
  Index start_file(const std::string& name, const std::function<void(std::ostream&)>& write);
  [[noreturn]] void refuse_to_write(const std::string& name, const std::string& cause) const;
  std::filesystem::path temporary(const std::string& name) const;

  const Comm& comm_;
  std::filesystem::path folder_;
  std::string tag_;
  int marker_ = -1;  ///< a file that rank 0 keeps locked, to show that this set is in use
  bool made_folder_ = false;
  std::vector<std::string> staged_;
  std::size_t flushed_ = 0;  ///< how many of those
  std::vector<std::string> scratch_;
  std::vector<std::filesystem::path> leftovers_;  ///< found at the start, by rank 0
};

/// FOLDER/NAME or, if that is taken, the first of NAME-2, NAME-3 and so on that is free.
std::filesystem::path free_subfolder(const std::filesystem::path& folder, const std::string& name);

/// Users' text as a CSV cell: quoted if need be, and with an apostrophe before anything that a
/// spreadsheet would run as a formula.
std::string csv_cell(std::string text);
/// The text that csv_cell() was given, from a cell that has been unquoted.
std::string from_csv_cell(std::string_view cell);

}  // namespace symnmf
