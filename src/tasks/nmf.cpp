#include "src/rectangular/nmf.hpp"

#include <fmt/core.h>

#include <numeric>

#include "kernels/dense/elementwise.hpp"
#include "src/core/phrase.hpp"
#include "src/matrix/plan.hpp"
#include "src/rectangular/nmf_selection.hpp"
#include "src/solvers/tall.hpp"
#include "src/tasks/inputs/rectangle_input.hpp"
#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {
namespace {

/// Whether the side's penalties change with its scale.
bool holds_scale(const FactorPenalty& penalty, bool has_graph) {
  return penalty.l1 > 0 || penalty.l2 > 0 || penalty.l21 > 0 || has_graph ||
         std::isfinite(penalty.upper_bound);
}

void check_task(const NmfTask& task) {
  const bool started = is_given(task.init);
  if (task.k == automatic_k && !task.hierarchy && !started)
    throw InputError(phrase("nmf needs <--k>: a number, or cv"));
  if (task.hold_h && !started) throw InputError(phrase("<--hold-h> needs <--init>, the H to hold"));
  if (task.k == cross_validated_k && started)
    throw InputError(phrase("<--init> fixes the rank, so it does not go with <--k cv>"));
  if (task.huber_delta && task.loss != Loss::huber)
    throw InputError(phrase("<--huber-delta> needs <--loss huber>"));
  if (task.tweedie_power && task.loss != Loss::tweedie)
    throw InputError(phrase("<--tweedie-power> needs <--loss tweedie>"));
  if (task.restarts > 1 && (started || task.hierarchy))
    throw InputError(
        phrase("<--restarts> does not go with <--init> or <--hierarchy>, which fix the start"));
  bool plain =
      task.loss == Loss::mse && task.k != cross_validated_k && !started && !is_given(task.mask);
  for (const int side : {0, 1})
    plain = plain && !holds_scale(task.penalties[side], is_given(task.graphs[side])) &&
            task.penalties[side].angular == 0;
  if (task.hierarchy && !plain)
    throw InputError(
        phrase("<--hierarchy> does not go with <--k cv>, <--init>, <--mask>, penalties or another "
               "<--loss>"));
}

/// The power of the mean to which the variance is proportional, under a Tweedie loss.
double power_of(const NmfTask& task) {
  if (task.loss == Loss::gamma) return 2;
  if (task.loss == Loss::inverse_gaussian) return 3;
  // The formula cancels near 1 and 2, so a power that close takes the limit's.
  return task.loss == Loss::tweedie ? std::round(task.tweedie_power.value_or(1.5) * 1e6) / 1e6 : 0;
}

/// Throws unless the loss's distribution could have given these entries.
void require_support(const NmfTask& task, const EntryFacts& facts, const std::string& place) {
  const double power = power_of(task);
  const double zeros = facts.observed - facts.nonzeros;
  if (power >= 2 && zeros > 0)
    throw InputError(
        phrase("{} has {:.0f} zeros, but <--loss '{}'> takes only positive entries; if they are "
               "missing, write them as NaN or give <--mask zeros>, and otherwise give <--loss "
               "tweedie> with a power under 2",
               place, zeros, name_of(task.loss)));
  if (has_row_dispersions(task.loss) && facts.fractions > 0)
    throw InputError(
        phrase("{} has {:.0f} entries that are not whole numbers, but <--loss '{}'> takes only "
               "counts; give <--loss tweedie> for amounts",
               place, facts.fractions, name_of(task.loss)));
  // An entry's weight is its fit to the power of −power, which must stay within FP32's range.
  const double limit = std::pow(1e27, 1 / std::max(power, 1.0));
  if (power > 0 &&
      (std::sqrt(facts.squares / facts.nonzeros) > limit || facts.geometric_mean() * limit < 1))
    throw InputError(
        phrase("<--loss '{}'> takes entries of a typical size from {:.0e} to {:.0e}; give {} in "
               "another unit",
               name_of(task.loss), 1 / limit, limit, place));
}

/// Returns whether the objective fixes the factors' scale.
bool check_scale(const NmfOptions& options) {
  const bool w = holds_scale(options.penalties[0], options.graphs[0] != nullptr);
  const bool h = holds_scale(options.penalties[1], options.graphs[1] != nullptr) || options.hold_h;
  if (w != h && !options.hold_h) {
    warn(
        phrase("only {} is penalised, and it can escape that by shrinking as {} grows; give <--l2> "
               "or <--upper-bound> for both",
               w ? "W" : "H", w ? "H" : "W"));
  }
  return w || h;
}

/// Makes each column of both factors sum to 1, and returns d. With `sort`, the largest comes first.
std::vector<double> take_out_scale(const Comm& comm, bool sort, NmfFit& fit) {
  std::vector<double> d(fit.w.cols, 1);
  const auto normalise = [&](Out factor, std::vector<double> sums) {
    std::transform(d.begin(), d.end(), sums.begin(), d.begin(), std::multiplies<>());
    for (double& sum : sums) sum = sum > 0 ? 1 / sum : 0;
    scale_columns(factor, upload_rounded("inverse sums", sums), factor);
  };
  normalise(fit.w, comm.sum(column_sums(fit.w)));
  normalise(fit.h, column_sums(fit.h));
  if (!sort) return d;
  std::vector<int> order(d.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return d[a] > d[b]; });
  for (const Out factor : {Out(fit.w), Out(fit.h)})
    take_columns(clone(factor), upload("order", order), factor);
  std::sort(d.rbegin(), d.rend());
  return d;
}

void warn_of_fit(const Comm& comm, const NmfTask& task, const NmfFit& fit) {
  if (!fit.converged && task.tolerance > 0)
    warn(phrase("not converged after {} iterations; raise <--max-iter> or loosen <--tol>",
                task.max_iterations));
  const std::vector<double> w = comm.sum(column_sums(fit.w));
  const std::vector<double> h = column_sums(fit.h);
  const Index empty = std::transform_reduce(w.begin(), w.end(), h.begin(), Index{0}, std::plus<>(),
                                            [](double a, double b) { return a * b == 0 ? 1 : 0; });
  if (empty > 0) warn(fmt::format("{} of the {} factors are zero", empty, w.size()));
}

Json fields_of(const HeldOutCurve& curve) {
  Json fields;
  for (const auto& [k, losses] : curve.losses) {
    fields["k"].push_back(k);
    fields["fitted_error"].push_back(losses[0]);
    fields["held_out_error"].push_back(losses[1]);
  }
  return {{"rule", "cross-validation"}, {"curve", fields}};
}

NmfFit fit_with_checkpoints(Call& call, const NmfTask& task, const Rectangle& a,
                            const Partition& rows, NmfOptions options) {
  if (!call.outputs) return fit_nmf(a, options);
  // The rows' weights tell apart two matrices that differ only in their order.
  double fingerprint = a.facts.sum * a.facts.sum / a.facts.observed / call.comm.size();
  for (Index i = 0; i < a.local; ++i)
    fingerprint += a.row_squares[i] * static_cast<double>((rows.mine().begin + i) % 7);
  Checkpoint& checkpoint =
      call.checkpoint(rows, call.comm.sum(fingerprint), task.resume, task.checkpoint_interval);
  checkpoint.options += fmt::format(" {} x {} at {}", rows.n, a.cols, options.k);
  if (task.loss == Loss::tweedie) checkpoint.options += fmt::format(" power {}", options.power);
  options.checkpoint = &checkpoint;
  return fit_nmf(a, options);
}

/// The fit from the usual start and those from random ones, with the lowest objective last.
std::vector<NmfFit> fit_from_each_start(Call& call, const NmfTask& task, const Rectangle& a,
                                        const RowSource& source, NmfOptions options) {
  std::vector<NmfFit> fits;
  Progress progress("restarts");
  for (Index restart = 1; restart < task.restarts; ++restart) {
    NmfOptions reseeded = options;
    reseeded.seed += static_cast<std::uint64_t>(restart) << 32U;
    fits.push_back(fit_nmf(a, reseeded));
    progress.update(fmt::format("{} of {}", restart, task.restarts));
  }
  // An SVD follows the outliers that another loss is there to resist.
  const double missing = static_cast<double>(source.rows.n * source.cols) - a.facts.observed;
  const bool plain = task.loss == Loss::mse && !options.scaled && 3 * missing < a.facts.observed;
  NmfFit first;
  if (options.start.cols == 0 && !source.zeros_missing && (plain || is_mostly_level(a.facts)))
    first = start_from_triplets(a, source, options);
  if (first.h.cols > 0) options.start = first.h;
  options.start_w = first.w;
  fits.push_back(fit_with_checkpoints(call, task, a, source.rows, options));
  std::swap(*std::ranges::min_element(fits, {}, &NmfFit::objective), fits.back());
  return fits;
}

/// Adds r or θ for each row, and returns their median.
double add_row_dispersions(const Comm& comm, Findings& findings, In dispersions) {
  const std::vector<float> own = download(dispersions);
  findings.add_column("/dispersion", own);
  std::vector<float> all = comm.join(own);
  const auto middle = all.begin() + std::ssize(all) / 2;
  std::nth_element(all.begin(), middle, all.end());
  return *middle;
}

}  // namespace

Result nmf(Context& context, const Input& input, const NmfTask& task) {
  Call call(context, "nmf", input, task);
  const Comm& comm = call.comm;
  check_task(task);
  call.open_folder(task.output, task.resume, side_files(task));

  std::optional<PhaseScope> loading(Phase::load);
  const MatrixRows matrix =
      open_rectangle(call, input, {.decimal = task.decimal, .encoding = task.encoding},
                     task.hierarchy ? 1 : task.k, task.storage, false);
  const RowSource source = masked_rows(comm, task, matrix);
  const auto graphs = open_graphs(comm, task, matrix);
  const Array<float> start = open_start(comm, task, matrix);
  const Index k = task.k > 0 ? task.k : start.cols > 0 ? start.cols : typical_rank;
  const bool validates = task.k == cross_validated_k;
  // Most losses weigh the zeros too, so a sparse matrix is filled in a slab at a time.
  const bool filled_in =
      matrix.source.sparse && !source.sparse && task.storage == Storage::automatic;
  const Storage storage =
      plan_rectangle(comm, filled_in ? Storage::stream : task.storage, source, k,
                     task.loss != Loss::mse || is_given(task.mask) || validates);
  const RectangleOptions layout{k, storage == Storage::stream, !can_imply_zeros(task.loss)};
  auto a = std::make_unique<Rectangle>(comm, source, layout);
  const EntryFacts facts = a->facts;
  require_entries(*a, matrix.place);
  require_support(task, facts, matrix.place);
  const double missing = static_cast<double>(source.rows.n * source.cols) - facts.observed;
  if (missing > 0)
    note(fmt::format("{:.0f} entries are missing, and are left out of the fit", missing));
  if (missing > 0 && task.hierarchy)
    throw InputError(phrase("<--hierarchy> needs a matrix without missing entries"));
  loading.reset();

  NmfOptions options{k,
                     power_of(task) == 1 ? Loss::kl : task.loss,
                     task.huber_delta.value_or(loss_width(task.loss, facts)),
                     task.tolerance,
                     task.max_iterations,
                     task.seed,
                     task.penalties,
                     {graphs[0].get(), graphs[1].get()},
                     start,
                     task.hold_h};
  options.scaled = check_scale(options);
  options.power = power_of(task);
  Json more = Json::object();
  RowTree tree;
  NmfFit& fit = tree.fit;
  std::vector<NmfFit> other_fits;
  call.time_solve([&] {
    if (validates) {
      a.reset();
      const HeldOutCurve curve = cross_validate_nmf(comm, source, facts, layout, options);
      note(fmt::format("k = {} by cross-validation", options.k = curve.k));
      more["rank"] = fields_of(curve);
      a = std::make_unique<Rectangle>(comm, source, layout);
    }
    if (task.hierarchy) {
      tree = split_rows(*a, source, layout,
                        {task.tree.min_size, task.tree.min_separation,
                         task.k > 0 ? task.k : task.tree.max_leaves},
                        options);
    } else {
      other_fits = fit_from_each_start(call, task, *a, source, options);
      fit = std::move(other_fits.back());
      other_fits.pop_back();
      if (is_tweedie(task.loss)) more["dispersion"] = tweedie_dispersion(*a, fit, options);
    }
  });
  warn_of_fit(comm, task, fit);
  const std::vector<double> d = options.scaled
                                    ? std::vector<double>(fit.w.cols, 1)
                                    : take_out_scale(comm, !task.hierarchy && start.cols == 0, fit);

  Findings findings(comm, source.rows, Names(source.rows, matrix.names));
  const Array<float> h("H", fit.h.cols, fit.h.rows, Contents::unset);
  copy_transposed(fit.h, h);
  findings.add_rows("/W", fit.w);
  findings.add("/d", d);
  findings.add("/H", download(h), h.cols);
  findings.add("/history/objective", fit.history);
  add_names_and_columns(findings, matrix, fit.h);
  if (task.hierarchy) {
    findings.add_column("/labels", tree.labels);
    add_tree(findings, tree.nodes);
  }
  if (has_row_dispersions(task.loss))
    more["dispersion"] = add_row_dispersions(comm, findings, fit.dispersions);
  if (!other_fits.empty()) {
    const std::vector<double> stability = factor_stability(comm, fit, other_fits);
    findings.add("/stability", stability);
    more["stability"] = stability;
    for (const NmfFit& other : other_fits) more["other_objectives"].push_back(other.objective);
  }
  if (is_robust(task.loss)) more["loss_width"] = options.width;
  Json fields{{"rows", source.rows.n},
              {"columns", source.cols},
              {"k", h.rows},
              {"storage", name_of(storage)},
              {"missing", std::llround(missing)},
              {"relative_error", fit.misfit.squares / facts.squares},
              {"loss", fit.misfit.loss},
              {"objective", fit.objective},
              {"iterations", fit.history.size()},
              {"converged", fit.converged},
              {"d", d}};
  fields.update(more);
  return findings.finish(call, fields);
}

}  // namespace symnmf
