#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/comm/names.hpp"
#include "src/io/arrays/input_file.hpp"

namespace symnmf {

/// A list in a file, of which a rank can read just its own part.
struct StoredList {
  Index size = 0;
  std::function<std::vector<std::string>(Range)> read;

  std::vector<std::string> whole() const {
    return size == 0 ? std::vector<std::string>() : read({0, size});
  }
};

/// A two-dimensional array on disk, read block by block into host memory. Never communicates.
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;
  virtual void read(Range row_range, Range col_range, View<float> host) const = 0;
  virtual void read(Range row_range, Range col_range, View<double> host) const = 0;

  Index rows = 0;
  Index cols = 0;
  std::string place;  ///< for messages
  std::string description;
  /// Whatever the file keeps beside the array; each may be empty, or of another length.
  std::vector<std::string> names;
  std::vector<std::string> dates;
  std::vector<int> groups;
  std::vector<std::string> column_names;
  bool is_frame = false;  ///< `names` are those of its rows, whether these are dates or instruments
  bool is_fp32 = false;   ///< reading it as floats loses nothing
  /// What open_array() reads into `names`, `groups` and `column_names` from an HDF5 file.
  StoredList stored_names;
  StoredList stored_labels;
  StoredList stored_column_names;
};

/// HDF5, .npy or .dat. An HDF5 file with no dataset named gives the first of `usual` that it has,
/// else its only two-dimensional one.
std::unique_ptr<ArrayFile> open_array(const InputFile& source,
                                      const std::vector<std::string>& usual);

/// The same, with the stored lists left unread.
std::unique_ptr<ArrayFile> open_bare_array(const InputFile& source,
                                           const std::vector<std::string>& usual);

/// A square matrix in one of those formats, or in a table or a dense .spz file, of which a rank can
/// read only its own rows. Collective.
std::unique_ptr<ArrayFile> open_matrix(const Comm& comm, const InputFile& source, Decimal decimal);

/// Numbers distinct labels in order of appearance; a blank, "-1", "NaN" or "#N/A" gives -1.
std::vector<int> number_groups(const std::vector<std::string>& labels);
/// The same for this rank's part of the labels. Collective.
std::vector<int> number_groups(const Comm& comm, const std::vector<std::string>& own);
/// Throws unless the names that a table gave are UTF-8.
void require_utf8(const std::vector<std::string>& names, const std::string& place);
/// Throws if a name is used twice.
void require_distinct(const std::vector<std::string>& names, const std::string& place);
/// The same for names that are spread over the ranks. Collective.
void require_distinct(const Comm& comm, const Names& names, const std::string& place);

/// Throws on every rank if any cannot open the file. Collective.
inline InputFile agreed_file(const Comm& comm, const std::string& text,
                             const std::string& encoding = "") {
  std::optional<InputFile> source;
  comm.agree([&] { source.emplace(text, encoding); });
  return std::move(source).value();
}

/// A covariance becomes its correlation, and a distance d becomes 1 − (d / the largest)². Without a
/// kind, the matrix stays as it is, with a warning if it looks like either. Collective.
std::unique_ptr<ArrayFile> as_similarity(const Comm& comm, std::unique_ptr<ArrayFile> file,
                                         MatrixKind kind);

}  // namespace symnmf
