#include "src/io/arrays/array_file.hpp"

#include <fmt/core.h>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/arrays/raw_array.hpp"
#include "src/io/hdf5/hdf5.hpp"
#include "src/io/hdf5/pandas_store.hpp"
#include "src/io/spz/spz_file.hpp"
#include "src/io/table/grid.hpp"
#include "src/io/table/table_matrix.hpp"

namespace symnmf {
namespace {

class H5Array : public ArrayFile {
 public:
  H5Array(const InputFile& source, const std::vector<std::string>& usual) : file_(source.path) {
    const std::string name =
        source.dataset.empty() ? find_dataset(source.path, usual) : source.dataset;
    dataset_ = file_.open(name);
    place = source.path.string() + ":" + name;
    description = "HDF5 " + name;
    if (dataset_.dimensions != 2)
      throw InputError(fmt::format("{} has {} dimension(s), not 2", place, dataset_.dimensions));
    rows = dataset_.rows;
    cols = dataset_.cols;
    const std::string group = name.substr(0, name.rfind('/') + 1);
    is_fp32 = dataset_.is_fp32();
    const auto list_at = [&](const std::string& path) -> StoredList {
      if (path.empty() || !file_.has(path)) return {};
      const auto list = std::make_shared<H5Dataset>(file_.open(path));
      return {list->rows * list->cols, [list](Range some) { return list->strings(some); }};
    };
    const auto beside = [&](const char* sibling) { return list_at(group + sibling); };
    stored_column_names = beside("columns");
    if (name == "/X" || group == "/layers/") {
      stored_names = list_at(file_.index_of("obs"));
      if (stored_names.size > 0) stored_column_names = list_at(file_.index_of("var"));
    }
    dates = beside("dates").whole();
    // The rows of H in a result of `nmf` are factors.
    if (name == group + "H" && file_.has(group + "W")) return;
    for (const char* sibling : {"instruments", "tickers", "symbols", "rows", "columns"}) {
      if (stored_names.size == 0) stored_names = beside(sibling);
    }
    stored_labels = beside("labels");
  }

  void read(Range r, Range c, View<float> host) const override { dataset_.read(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { dataset_.read(r, c, host); }

 private:
  std::string find_dataset(const std::string& path, const std::vector<std::string>& usual) const {
    for (const std::string& name : usual) {
      if (file_.has(name)) return name;
    }
    const std::vector<std::string> all = file_.datasets();
    std::vector<std::string> arrays;
    for (const std::string& name : all) {
      // Ours have their own meanings: returns are not a matrix, nor the reverse.
      if (name != "/S" && name != "/returns" && name != "/H" && file_.dimensions(name) == 2)
        arrays.push_back(name);
    }
    if (arrays.size() == 1) return arrays[0];
    throw InputError(fmt::format("{0} has no dataset {1}; it holds {2}. Name one as {0}:/dataset",
                                 path, usual[0], all.empty() ? "none" : format_list(all)));
  }

  H5Reader file_;
  H5Dataset dataset_;
};

/// This rank's rows of a dense .spz file.
class SpzArray : public ArrayFile {
 public:
  /// Collective.
  SpzArray(const Comm& comm, const SpzMatrix& file)
      : source_(regroup_by_rows(comm, file.chunks, {})) {
    rows = file.chunks.rows;
    cols = file.chunks.cols;
    place = file.chunks.place;
    description = file.description;
    is_fp32 = true;
  }

  void read(Range r, Range c, View<float> host) const override { read_block(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { read_block(r, c, host); }

 private:
  /// Tiles side by side ask for the same rows, so the last rows are kept.
  template <class T>
  void read_block(Range r, Range c, View<T> host) const {
    if (r.begin != last_rows_.begin || r.end != last_rows_.end)
      last_ = source_.read(last_rows_ = r);
    for (Index i = 0; i < r.size(); ++i)
      std::copy_n(last_.values.data() + i * cols + c.begin, c.size(), &host(i, 0));
  }

  RowSource source_;
  mutable Range last_rows_;
  mutable HostRows last_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_bare_array(const InputFile& source,
                                           const std::vector<std::string>& usual) {
  if (source.format == InputFile::Format::hdf5) {
    if (auto frame = open_pandas_store(source)) return frame;
    return std::make_unique<H5Array>(source, usual);
  }
  if (source.format == InputFile::Format::npy) return open_npy(source.path);
  if (source.format == InputFile::Format::dat) return open_dat(source.path);
  throw InputError(source.path.string() + " should be HDF5, .npy or .dat");
}

std::unique_ptr<ArrayFile> open_array(const InputFile& source,
                                      const std::vector<std::string>& usual) {
  std::unique_ptr<ArrayFile> file = open_bare_array(source, usual);
  if (source.format != InputFile::Format::hdf5 || file->is_frame) return file;
  file->names = file->stored_names.whole();
  file->groups = number_groups(file->stored_labels.whole());
  file->column_names = file->stored_column_names.whole();
  return file;
}

std::unique_ptr<ArrayFile> open_matrix(const Comm& comm, const InputFile& source, Decimal decimal) {
  std::unique_ptr<ArrayFile> matrix;
  if (source.format == InputFile::Format::spz)
    matrix = std::make_unique<SpzArray>(comm, open_spz(comm, source));
  comm.agree([&] {
    if (!matrix)
      matrix = source.is_table() ? open_table_matrix(comm, source, decimal, true)
                                 : open_array(source, {"/S"});
    if (matrix->rows != matrix->cols || matrix->rows == 0) {
      throw InputError(
          phrase("{} is {} x {}, not square; for prices or returns, use <symnmf cluster>",
                 matrix->place, matrix->rows, matrix->cols));
    }
    for (const Index count : {std::ssize(matrix->names), std::ssize(matrix->groups)}) {
      if (count == 0 || count == matrix->rows) continue;
      throw InputError(fmt::format("{} has {} rows, but {} names or labels beside it",
                                   matrix->place, matrix->rows, count));
    }
    require_distinct(matrix->names, matrix->place);
  });
  return matrix;
}

}  // namespace symnmf
