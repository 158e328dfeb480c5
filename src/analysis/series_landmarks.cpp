// Every rank holds the landmarks' rows of Z, and makes its own a piece at a time: 2nmT flops a
// pass.

#include "kernels/unit_rows.hpp"
#include "src/analysis/landmarks.hpp"
#include "src/analysis/search.hpp"
#include "src/matrix/sampling_costs.hpp"
#include "src/series/market.hpp"
#include "src/series/outline.hpp"
#include "src/series/regroup.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/kernels/runtime.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

class SeriesLandmarks : public Landmarks {
 public:
  SeriesLandmarks(const Comm& comm, const Series& series, Range time, const MeasureOptions& options,
                  const Standardised& outline, std::vector<Index> chosen)
      : comm_(comm),
        series_(series),
        time_(time),
        options_(options),
        outline_(outline),
        returns_(chosen_instruments(comm, series, time, chosen)),
        z_(standardise_within(comm, *returns_, {0, time.size()}, options, outline)) {
    instruments = std::move(chosen);
    build();
    context = series_context(comm, *returns_, {0, time.size()}, options_, z_);
    if (outline.z.cols > 0) return;  // the holder of Z goes on using it, with its own market
    context.rebuild = [this](In market) -> Operator& {
      replace_market(z_, market);
      rebalanced_ = true;
      build();
      return *matrix;
    };
  }

  Reach reach(In basis, const std::vector<int>* labels) const override {
    const Index local = series_.rows.local();
    Reach result{Array<float>("products with the basis", local, basis.cols, Contents::unset),
                 Array<double>("squared dependences", local)};
    if (labels != nullptr)
      result.placing.emplace(comm_, series_.rows, instruments, z_, *labels, basis.cols);
    Array<float> gathered;
    const In z = comm_.gather_rows(z_.rows, z_.z, gathered).slice({0, basis.rows});
    // Where C = Z·Z_Lᵀ exactly, the landmarks fold into their moments, and C is never formed.
    const bool folds = z_.transform == Transform::identity && z.cols < z.rows;
    const Array<float> folded_basis("basis by day", folds ? z.cols : 0, basis.cols);
    const Array<float> moments("landmarks' moments", folded_basis.rows, z.cols);
    if (folds) {
      multiply(z, basis, folded_basis, {.transpose_a = true});
      multiply(z, z, moments, {.transpose_a = true});
    }
    Array<float> space;
    for_pieces_of_z("extending from the landmarks", [&](Range rows, const Standardised& piece) {
      const Out entries =
          space.workspace("dependences on landmarks", rows.size(), folds ? z.cols : z.rows);
      folds ? multiply(piece.z, moments, entries) : multiply_unit_rows(piece.z, z, entries);
      apply_transform(piece.transform, entries);
      multiply(folds ? piece.z : entries, folds ? folded_basis : basis,
               result.products.slice(rows));
      add_row_dots(entries, folds ? piece.z : entries, result.squares.slice(rows));
      if (result.placing) result.placing->measure(rows, piece);
      const std::vector<History> histories = download(piece.histories);
      result.histories.insert(result.histories.end(), histories.begin(), histories.end());
      result.reasons.insert(result.reasons.end(), piece.reasons.begin(), piece.reasons.end());
    });
    return result;
  }

  void refine(Reach& reach) const override {
    for (int pass = 0; !reach.placing->end_pass() && pass < 6; ++pass) {
      for_pieces_of_z("settling labels", [&](Range rows, const Standardised& piece) {
        reach.placing->measure(rows, piece);
      });
    }
  }

  Array<float> among(const std::vector<Index>& chosen) const override {
    const Standardised some =
        rows_of(comm_, *chosen_instruments(comm_, series_, time_, chosen), {0, time_.size()});
    Array<float> gathered;
    const In z = comm_.gather_rows(some.rows, some.z, gathered).slice({0, some.rows.n});
    Array<float> entries("sampled entries", z.rows, z.rows, Contents::unset);
    multiply(z, z, entries, {.transpose_b = true});
    apply_transform(some.transform, entries);
    return entries;
  }

 private:
  void build() {
    matrix.reset();
    dependence = dependence_of(comm_, z_);
    matrix = dependence->make_operator(Storage::rows, {});
  }

  Standardised rows_of(const Comm& comm, const Series& some, Range time) const {
    Standardised rows = standardise_within(comm, some, time, options_, outline_);
    if (rebalanced_) replace_market(rows, z_.market);
    return rows;
  }

  void for_pieces_of_z(const std::string& task,
                       const std::function<void(Range, const Standardised&)>& visit) const {
    const RankGroups alone(comm_, comm_.size());
    const Index local = series_.rows.local();
    Progress progress(task);
    comm_.agree([&] {
      for_pieces({0, local}, landmark_piece(time_.size(), on_gpu()), [&](Range rows) {
        visit(rows, outline_.z.cols > 0
                        ? piece_of(outline_, rows)
                        : rows_of(alone.own(), *own_instruments(series_, rows), time_));
        progress.update(static_cast<double>(rows.end) / static_cast<double>(local));
      });
    });
  }

  const Comm& comm_;
  const Series& series_;
  Range time_;
  MeasureOptions options_;
  const Standardised& outline_;
  std::unique_ptr<Series> returns_;
  Standardised z_;
  bool rebalanced_ = false;
};

}  // namespace

Sampler sampler_of(const Comm& comm, const Series& series, Range time,
                   const MeasureOptions& options, const Standardised& outline) {
  return {comm, series.rows, [&comm, &series, time, options, &outline](std::vector<Index> chosen) {
            return std::make_unique<SeriesLandmarks>(comm, series, time, options, outline,
                                                     std::move(chosen));
          }};
}

}  // namespace symnmf
