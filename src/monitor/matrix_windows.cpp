#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <regex>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/fit.hpp"
#include "src/io/arrays/array_file.hpp"
#include "src/monitor/windows.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

std::vector<std::filesystem::path> matrix_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool companion = name.find(".dat.") != std::string::npos || name.starts_with('.');
    if (!companion && (name.ends_with(".dat") || name.ends_with(".npy") || name.ends_with(".h5")))
      files.push_back(entry.path());
  }
  if (files.empty()) throw InputError(folder.string() + " holds no .dat, .npy or .h5 matrix");
  std::sort(files.begin(), files.end(),
            [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

class MatrixWindows : public WindowSource {
 public:
  MatrixWindows(const Comm& comm, const std::filesystem::path& folder, const WindowOptions& options)
      : WindowSource(comm, 1, options), comm_(comm) {
    comm.agree([&] { files_ = matrix_files(folder); });
    const auto first = open_matrix(comm, agreed_file(comm, files_[0]), {});
    rows = comm.partition(first->rows);
    names = first->names;
    measures = {"matrix"};
    storage = {
        choose_storage(options.storage, {rows.n, 0, {}, options.k}, this_machine(comm)).storage};
    const std::regex iso_date(R"(\d{4}-\d\d-\d\d)");
    for (const auto& file : files_) {
      const auto matrix = open_matrix(comm, agreed_file(comm, file), {});
      if (matrix->rows != rows.n || matrix->names != names) {
        throw InputError(fmt::format("{} does not have the same {} instruments as {}",
                                     file.string(), rows.n, files_[0].string()));
      }
      const std::string name = file.filename();
      std::smatch date;
      ends.push_back(std::regex_search(name, date, iso_date) ? date.str()
                                                             : std::to_string(ends.size() + 1));
    }
  }

  double checksum(Index window) const override {
    const auto file = open(window);
    const Array<std::uint64_t> keys = row_keys(rows, names);
    std::vector<double> sums(rows.n);
    comm_.agree([&] {
      for_slabs(*file, rows,
                [&](Range local, In slab) { add_hashes(slab, keys.slice(local), sums); });
    });
    return fold_hashes(comm_.sum(sums));
  }

  std::optional<std::vector<int>> truth(Index window) const override {
    const std::vector<int> all = open(window)->groups;
    if (all.empty()) return {};
    return std::vector(all.begin() + rows.mine().begin, all.begin() + rows.mine().end);
  }

  Factorization examine(Index window, Index, const FitSettings& settings, bool /*search*/,
                        WindowResult& result) override {
    const auto file = open(window);
    const auto source = source_of(comm_, *file, storage[0]);
    Factorization found = fit_quietly(*source, [&] { return fit(*source, settings); });
    result.labels = found.clustering.labels;
    found.sampling ? measure_model(found.clustering, result)
                   : measure_matrix(*source, found, result);
    return found;
  }

 private:
  std::unique_ptr<ArrayFile> open(Index window) const {
    return open_matrix(comm_, agreed_file(comm_, files_[window]), {});
  }

  void measure_matrix(Source& source, const Factorization& found, WindowResult& result) const {
    const Index k = found.rank.k;
    // One pass gives the sums between clusters and, in a last column of ones, over everything.
    const Array<float> members("members", rows.local(), k + 1);
    const Array<float> image("image", rows.local(), k + 1);
    indicate(upload("labels", result.labels), {}, members);
    fill(members.columns({k, k + 1}), 1);
    source.matrix().apply(members, image);
    const Small sums = (1 / source.matrix().unit()) * gram(comm_, members, image);
    std::vector<double> shares = comm_.sum(column_sums(members));
    for (double& share : shares) share = 1 / std::max(share, 1.0);
    result.dependence =
        scale_columns(transpose(scale_columns(sums, shares)), shares).slice({0, k}).columns({0, k});
    const double trace = comm_.sum(column_sums(source.entries(diagonal_entries(rows)).values))[0];
    const double active =
        comm_.sum(static_cast<double>(std::ranges::count(found.reasons, Exclusion::none)));
    result.mean_dependence = (sums(k, k) - trace) / std::max(active * (active - 1), 1.0);
  }

  /// HHᵀ stands for S.
  void measure_model(const Clustering& clustering, WindowResult& result) const {
    const In h = clustering.loadings;
    const Small means = cluster_means(comm_, result.labels, h.cols, h);
    result.dependence = means * transpose(means);
    double sum = -dot(comm_, h, h);
    for (const double column : comm_.sum(column_sums(h))) sum += column * column;
    double active = 0;
    for (const Index size : clustering.sizes) active += static_cast<double>(size);
    result.mean_dependence = sum / std::max(active * (active - 1), 1.0);
  }

  const Comm& comm_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace

std::unique_ptr<WindowSource> windows_of_matrices(const Comm& comm,
                                                  const std::filesystem::path& folder,
                                                  const WindowOptions& options) {
  return std::make_unique<MatrixWindows>(comm, folder, options);
}

}  // namespace symnmf
