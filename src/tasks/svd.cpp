#include "src/rectangular/svd.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "src/core/phrase.hpp"
#include "src/io/arrays/masks.hpp"
#include "src/tasks/inputs/rectangle_input.hpp"

namespace symnmf {
namespace {

/// Takes the mean out of the columns that every row stores, which FP32 products could not do if it
/// is large, and returns it. Any other column varies by about as much as its mean.
std::vector<float> centre_full_columns(const Comm& comm, RowSource& source) {
  Small sums(source.cols, 2);
  comm.agree([&] {
    for_stored(source, [&](Index, int j, float value) {
      sums(j, 0) += value;
      sums(j, 1) += 1;
    });
  });
  sums = comm.sum(sums);
  std::vector<float> means(source.cols);
  for (Index j = 0; j < source.cols; ++j) {
    if (sums(j, 1) == static_cast<double>(source.rows.n))
      means[j] = static_cast<float>(sums(j, 0) / sums(j, 1));
  }
  source = changed(source, [means](Index, int j, float value) { return value - means[j]; });
  return means;
}

}  // namespace

Result svd(Context& context, const Input& input, const SvdTask& task) {
  Call call(context, "svd", input, task);
  const Comm& comm = call.comm;
  if (task.k == automatic_k)
    throw InputError(phrase("svd needs <--k>, the number of singular values"));
  call.open_folder(task.output);
  MatrixRows matrix;
  Storage storage = task.storage;
  std::unique_ptr<Rectangle> a;
  std::vector<float> means;
  call.timed(Phase::load, [&] {
    matrix = open_rectangle(call, input, {.decimal = task.decimal, .encoding = task.encoding},
                            task.k, task.storage, true);
    const Index width = padded(task.k + 4);
    storage = plan_rectangle(comm, task.storage, matrix.source, 3 * width, false);
    if (task.center) means = centre_full_columns(comm, matrix.source);
    a = std::make_unique<Rectangle>(comm, matrix.source,
                                    RectangleOptions{width, storage == Storage::stream});
  });
  if (std::ranges::all_of(means, [](float mean) { return mean == 0; }))
    require_entries(*a, matrix.place);
  if (a->facts.stored_missing > 0) {
    throw InputError(phrase(
        "{} has {} missing entries, which an SVD cannot leave out; fill them, or use <symnmf nmf>",
        matrix.place, a->facts.stored_missing));
  }

  const Partition& rows = matrix.source.rows;
  const bool randomized = task.method == SvdMethod::randomized;
  const Index passes = task.max_passes.value_or(randomized ? 6 : 300);
  Triplets found;
  call.time_solve([&] {
    found = leading_triplets(
        *a, rows,
        {task.k, task.tolerance, passes, randomized ? passes : 0, task.seed, task.center});
  });
  if (!found.converged && !randomized)
    warn(phrase("not converged after {} passes; raise <--max-passes> or loosen <--tol>",
                found.passes));
  if (std::ssize(found.values) < task.k)
    warn(fmt::format("the matrix has rank {} to FP32's precision, so the other triplets are zero",
                     found.values.size()));
  found.values.resize(task.k);
  const auto squares = [](const auto& values) {
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0, std::plus<>(),
                              std::multiplies<double>());
  };
  const double total = a->facts.squares - static_cast<double>(rows.n) * squares(found.means);

  Findings findings(comm, rows, Names(rows, matrix.names));
  findings.add_rows("/U", found.u);
  findings.add("/singular_values", found.values);
  findings.add("/V", download(found.v), task.k);
  std::ranges::transform(means, found.means, means.begin(), std::plus<>());
  if (task.center) findings.add("/means", means);
  add_names_and_columns(findings, matrix, found.v);
  return findings.finish(
      call, {{"rows", rows.n},
             {"columns", a->cols},
             {"k", task.k},
             {"storage", name_of(storage)},
             {"relative_error", total > 0 ? std::max(1 - squares(found.values) / total, 0.0) : 0},
             {"iterations", found.passes},
             {"converged", found.converged},
             {"singular_values", found.values}});
}

}  // namespace symnmf
