// Every rank holds the landmarks' rows of Z, and makes its own a piece at a time.

#include "kernels/dense/products.hpp"
#include "kernels/runtime/queue.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/clustering/fit.hpp"
#include "src/clustering/sampled/dependences.hpp"
#include "src/clustering/sampled/landmarks.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/core/log.hpp"
#include "src/core/random.hpp"
#include "src/matrix/plan.hpp"
#include "src/series/market.hpp"
#include "src/series/measure.hpp"
#include "src/series/series.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Where dependences are modelled, so many rows for each landmark are still measured exactly. A
/// group that has one landmark then has about as many members that show it.
constexpr double probes_a_landmark = 16;
/// Rows on which the model is tried.
constexpr Index trial_rows = 128;
/// The model is used only where it would at least halve the flops.
constexpr double least_saving = 2;
/// Centres settle in two or three passes, so this is a guard.
constexpr int most_placing_passes = 6;

class SeriesLandmarks : public Landmarks {
 public:
  SeriesLandmarks(SeriesSource& whole, std::vector<Index> chosen)
      : comm_(whole.comm),
        series_(whole.returns),
        time_(whole.days),
        outline_(whole.outline()),
        returns_(chosen_instruments(comm_, series_, time_, chosen)) {
    source = std::make_unique<SeriesSource>(comm_, *returns_, Range{0, time_.size()}, whole.measure,
                                            Storage::rows);
    own_ = source->series();
    instruments = std::move(chosen);
    own_->hold(standardise_within(comm_, *returns_, own_->days, whole.measure, outline_));
    // The holder of a whole Z goes on using it, with its own market.
    own_->market_is_fixed = outline_.z.cols > 0;
    own_->is_a_sample = true;
  }

  LandmarkPass project(In basis, const std::vector<int>* labels,
                       const Probing& probing) const override {
    const Standardised& landmarks = own_->z();
    const Index local = series_.rows.local();
    LandmarkPass result{Array<float>("products with the basis", local, basis.cols, Contents::unset),
                        Array<double>("squared dependences", local)};
    if (labels != nullptr)
      result.placing.emplace(comm_, series_.rows, instruments, landmarks, *labels, basis.cols);
    Array<float> gathered;
    Array<float> gathered_lengths;
    const LandmarkRows all{comm_.gather_rows(landmarks.rows, landmarks.z, gathered),
                           comm_.gather_rows(landmarks.rows, landmarks.lengths, gathered_lengths),
                           basis, landmarks.transform};
    ExactDependences exact(all);
    const auto n = static_cast<double>(series_.rows.n);
    const double probed =
        probing.wanted ? probes_a_landmark * static_cast<double>(basis.rows) / n : 0;
    // Setting a model up costs about as much as the landmarks' own exact rows do.
    const double setting_up = static_cast<double>(basis.rows) / n;
    std::optional<ModelledDependences> model = find_model(
        all, (1 / least_saving - probed - setting_up) * exact.flops_of_a_row(), probing.seed);
    const double flops =
        model ? model->flops_of_a_row() + probed * exact.flops_of_a_row() : exact.flops_of_a_row();
    const auto extend = [&](Range rows, const Standardised& piece) {
      const Out products = result.products.slice(rows);
      const View<double> squares = result.squares.slice(rows);
      if (model) {
        model->measure(piece.z, piece.lengths, products, squares);
        probe(exact, drawn_rows(rows, probed, probing.seed), piece.z, products, squares);
      } else {
        exact.measure(piece.z, products, squares);
      }
      if (result.placing) result.placing->measure(rows, piece);
      const std::vector<History> histories = download(piece.histories);
      result.histories.insert(result.histories.end(), histories.begin(), histories.end());
      result.reasons.insert(result.reasons.end(), piece.reasons.begin(), piece.reasons.end());
    };
    // A row of Z and its row of C are each written once and read once.
    const auto block = static_cast<double>(series_.rows.block());
    run_pass(
        {block * flops,
         8 * block * static_cast<double>(all.z.cols + (exact.folds() ? all.z.cols : all.z.rows))},
        [&] { for_pieces_of_z("extending from the landmarks", extend); });
    return result;
  }

  void refine(LandmarkPass& pass) const override {
    for (int count = 0; !pass.placing->end_pass() && count < most_placing_passes; ++count) {
      for_pieces_of_z("settling labels", [&](Range rows, const Standardised& piece) {
        pass.placing->measure(rows, piece);
      });
    }
  }

  Array<float> among(const std::vector<Index>& chosen) const override {
    const Array<float> z = gather_z(chosen).z;
    Array<float> entries("sampled entries", z.rows, z.rows, Contents::unset);
    multiply(z, z, entries, {.transpose_b = true});
    apply_transform(own_->z().transform, entries);
    return entries;
  }

 private:
  struct GatheredRows {
    Array<float> z;
    Array<float> lengths;
  };

  /// The rows of some instruments, on every rank. They are made afresh unless Z is held.
  GatheredRows gather_z(const std::vector<Index>& chosen) const {
    if (outline_.z.cols > 0) {
      return {gather_chosen(comm_, series_.rows, chosen, outline_.z),
              gather_chosen(comm_, series_.rows, chosen, outline_.lengths)};
    }
    Standardised some;
    comm_.agree([&] {
      some = rows_of(*own_chosen_instruments(series_, time_, chosen), {0, time_.size()});
    });
    const auto gather = [&](In own) {
      return gather_chosen(comm_, series_.rows, chosen, own.cols,
                           [&](const auto&, Out places) { copy(own, places); });
    };
    return {gather(some.z), gather(some.lengths)};
  }

  /// The narrowest model that holds for some instruments that are not landmarks, if one does within
  /// so many flops a row. Its directions double, since returns can have more factors than clusters.
  std::optional<ModelledDependences> find_model(const LandmarkRows& all, double most_flops,
                                                std::uint64_t seed) const {
    std::optional<GatheredRows> trial;
    for (Index directions = ModelledDependences::fewest_directions(all.basis.cols);
         ModelledDependences::flops_of_a_row(all, directions) < most_flops; directions *= 2) {
      if (!trial) trial = gather_z(trial_instruments(seed));
      ModelledDependences model(all, directions, trial->z, trial->lengths, seed);
      if (!comm_.any(!model.holds())) return model;
    }
    return {};
  }

  std::vector<Index> trial_instruments(std::uint64_t seed) const {
    std::vector<Index> others;
    for (Index at = 0; at < series_.rows.n && std::ssize(others) < trial_rows; ++at) {
      const Index instrument = shuffled(at, series_.rows.n, seed);
      if (!std::ranges::binary_search(instruments, instrument)) others.push_back(instrument);
    }
    std::ranges::sort(others);
    return others;
  }

  /// That share of some local rows, counted from their first.
  std::vector<int> drawn_rows(Range rows, double share, std::uint64_t seed) const {
    const Random random{seed, Stream::misfit};
    std::vector<int> drawn;
    for (int i = 0; i < rows.size() && share > 0; ++i) {
      if (random(series_.rows.mine().begin + rows.begin + i).uniform(0) < share) drawn.push_back(i);
    }
    return drawn;
  }

  /// Replaces the products and squares of some rows of z by the exact ones.
  static void probe(ExactDependences& exact, const std::vector<int>& rows, In z, Out products,
                    View<double> squares) {
    if (rows.empty()) return;
    const Array<int> chosen = upload("probed rows", rows);
    const Array<float> own("probed Z", chosen.rows, z.cols, Contents::unset);
    const Array<float> own_products("probed products", chosen.rows, products.cols, Contents::unset);
    const Array<double> own_squares("probed squares", chosen.rows);
    take_rows(z, chosen, own);
    exact.measure(own, own_products, own_squares);
    put_rows<float>(own_products, chosen, products);
    put_rows<double>(own_squares, chosen, squares);
  }

  /// Z for some of this rank's instruments. It does not communicate.
  Standardised rows_of(const Series& some, Range time) const {
    Standardised rows = standardise_within(Comm(), some, time, own_->measure, outline_);
    if (own_->market_was_replaced()) replace_market(rows, own_->z().market);
    return rows;
  }

  void for_pieces_of_z(const std::string& task,
                       const std::function<void(Range, const Standardised&)>& visit) const {
    const Index local = series_.rows.local();
    const Index height = landmark_piece(time_.size(), on_gpu());
    const ReusedArrays reused(8 * height * time_.size());  // so that a piece's pages serve the next
    Progress progress(task);
    comm_.agree([&] {
      for_pieces({0, local}, height, [&](Range rows) {
        visit(rows, outline_.z.cols > 0 ? piece_of(outline_, rows)
                                        : rows_of(*own_instruments(series_, rows), time_));
        progress.update(static_cast<double>(rows.end) / static_cast<double>(local));
      });
    });
  }

  const Comm& comm_;
  const Series& series_;
  Range time_;
  const Standardised& outline_;
  std::unique_ptr<Series> returns_;
  SeriesSource* own_ = nullptr;
};

}  // namespace

std::unique_ptr<Landmarks> landmarks_of(SeriesSource& whole, std::vector<Index> chosen) {
  return std::make_unique<SeriesLandmarks>(whole, std::move(chosen));
}

}  // namespace symnmf
