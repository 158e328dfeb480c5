#include <fmt/core.h>

#include "kernels/dense/elementwise.hpp"
#include "kernels/dense/reductions.hpp"
#include "src/io/arrays/array_file.hpp"
#include "src/io/arrays/masks.hpp"
#include "src/io/table/table.hpp"
#include "src/rectangular/nmf.hpp"
#include "src/tasks/inputs/rectangle_input.hpp"

namespace symnmf {
namespace {

void require_same_names(const std::vector<std::string>& theirs,
                        const std::vector<std::string>& ours, const std::string& place) {
  if (theirs.empty() || ours.empty() || theirs == ours) return;
  throw InputError(place + " has other names than the matrix, or has them in another order");
}

/// Two cells a line, where a matrix of flags would have a cell for each column.
bool lists_pairs(const std::string& path) {
  const InputFile source(path);
  return source.is_table() && Table(open_grid(source, true), Holds::names).columns.size() == 2;
}

RowSource open_mask(const Comm& comm, const NmfTask& task, const MatrixRows& matrix) {
  RowSource listed;
  comm.agree([&] {
    if (task.mask.index() == 0 && lists_pairs(path_of(task.mask)))
      listed = listed_pairs(path_of(task.mask), matrix);
  });
  if (listed.read) return listed;
  const MatrixRows mask = open_rows(
      comm, task.mask, {.decimal = task.decimal, .encoding = task.encoding}, true, "the mask");
  if (mask.source.rows.n != matrix.source.rows.n || mask.source.cols != matrix.source.cols) {
    throw InputError(fmt::format("{} is {} x {}, and {} is {} x {}", mask.place, mask.source.rows.n,
                                 mask.source.cols, matrix.place, matrix.source.rows.n,
                                 matrix.source.cols));
  }
  require_same_names(mask.names, matrix.names, mask.place);
  require_same_names(mask.column_names, matrix.column_names, mask.place);
  return mask.source;
}

bool masks_zeros(const NmfTask& task) { return path_of(task.mask) == "zeros"; }

}  // namespace

std::vector<std::string> side_files(const NmfTask& task) {
  return {masks_zeros(task) ? "" : path_of(task.mask), path_of(task.graphs[0]),
          path_of(task.graphs[1])};
}

RowSource masked_rows(const Comm& comm, const NmfTask& task, const MatrixRows& matrix) {
  if (masks_zeros(task)) {
    const RowSource source = without_zeros(matrix.source);
    return has_row_dispersions(task.loss) ? as_dense(source) : source;
  }
  const RowSource source = can_imply_zeros(task.loss) ? matrix.source : as_dense(matrix.source);
  return is_given(task.mask) ? without_listed(source, open_mask(comm, task, matrix)) : source;
}

// A graph that is given for both sides goes to those that have its size.
std::array<std::unique_ptr<Rectangle>, 2> open_graphs(const Comm& comm, const NmfTask& task,
                                                      const MatrixRows& matrix) {
  const std::array sizes{matrix.source.rows.n, matrix.source.cols};
  const bool shared = path_or_mark(task.graphs[0]) == path_or_mark(task.graphs[1]);
  std::array<std::unique_ptr<Rectangle>, 2> graphs;
  for (const int side : {0, 1}) {
    if (!is_given(task.graphs[side])) continue;
    const MatrixRows graph =
        open_rows(comm, task.graphs[side], {.decimal = task.decimal, .encoding = task.encoding},
                  false, "the graph");
    const Index n = graph.source.rows.n;
    if (n != graph.source.cols || (n != sizes[side] && (!shared || n != sizes[1 - side]))) {
      throw InputError(fmt::format(
          "{} is {} x {}, but a graph of the rows of {} has {} nodes, and one of its columns {}",
          graph.place, n, graph.source.cols, matrix.place, sizes[0], sizes[1]));
    }
    if (n != sizes[side]) continue;
    require_same_names(graph.names, side == 0 ? matrix.names : matrix.column_names, graph.place);
    graphs[side] = std::make_unique<Rectangle>(comm, graph.source,
                                               RectangleOptions{std::max<Index>(task.k, 1)});
    if (graphs[side]->facts.stored_missing > 0)
      throw InputError(graph.place + " has missing entries; write 0 for no link");
  }
  return graphs;
}

Array<float> open_start(const Comm& comm, const NmfTask& task, const MatrixRows& matrix) {
  if (!is_given(task.init)) return {};
  const MatrixRows start = open_rows(
      comm, task.init, {.decimal = task.decimal, .encoding = task.encoding}, false, "the start");
  const RowSource source = as_dense(start.source);
  if (source.cols != matrix.source.cols || (task.k > 0 && source.rows.n != task.k)) {
    throw InputError(fmt::format("{} is {} x {}, but H has k rows and {} columns", start.place,
                                 source.rows.n, source.cols, matrix.source.cols));
  }
  if (start.column_names != numbered("", source.cols))
    require_same_names(start.column_names, matrix.column_names, start.place);
  std::vector<float> own;
  comm.agree([&] { own = source.rows.local() > 0 ? source.read(source.rows.mine()).values : own; });
  Array<float> h("start", source.cols, source.rows.n, Contents::unset);
  copy_transposed(upload("rows of the start", comm.join(own), source.cols), h);
  if (!(largest_size(h) > 0))
    throw InputError(start.place + " is all zero, or has missing entries");
  return h;
}

}  // namespace symnmf
