#include "src/tasks/inputs/rectangle_input.hpp"

#include <fmt/core.h>

#include "kernels/runtime/runtime.hpp"
#include "src/core/phrase.hpp"
#include "src/io/arrays/totals.hpp"
#include "src/rectangular/rectangle.hpp"
#include "src/tasks/inputs/fit_inputs.hpp"

namespace symnmf {

MatrixRows open_rectangle(const Call& call, const Input& input, const ReadOptions& options, Index k,
                          Storage storage, bool may_be_negative) {
  if (is_planted(input))
    throw InputError(phrase("planted:N is a series; write it with <symnmf generate> first"));
  MatrixRows matrix =
      open_rows(call.comm, input, options, may_be_negative, "the matrix",
                {call.outputs ? call.outputs->folder() : "", storage == Storage::stream});
  refuse_totals(call.comm, matrix);
  const Index rows = matrix.source.rows.n;
  note(fmt::format("read {}: {}; {} rows, {} columns", call.input, matrix.description, rows,
                   matrix.source.cols));
  if (k <= std::min(rows, matrix.source.cols)) return matrix;
  throw InputError(phrase("<--k {}> is more than the smaller side of {}, which is {} x {}", k,
                          matrix.place, rows, matrix.source.cols));
}

Storage plan_rectangle(const Comm& comm, Storage asked, const RowSource& source, Index k,
                       bool weighted) {
  const double stored = source.sparse ? comm.size() * comm.max(source.stored) + 1 : 0;
  const Machine machine{.ranks = comm.size(), .gpu = on_gpu(), .memory = memory_per_rank(comm)};
  const Estimate chosen =
      choose_for_rectangle(asked, {source.rows.n, source.cols, stored, k, weighted}, machine);
  tell_storage(asked, chosen, comm.size());
  return chosen.storage;
}

void require_entries(const Rectangle& a, const std::string& place) {
  if (a.facts.nonzeros == 0) throw InputError("every entry of " + place + " is zero or missing");
  if (a.facts.squares < 1e-30 * a.facts.nonzeros)
    throw InputError("the entries of " + place + " are under the limit of 1e-15; scale them up");
}

void add_names_and_columns(Findings& findings, const MatrixRows& matrix, In columns) {
  findings.add_instruments();
  findings.add("/columns",
               matrix.column_names.empty() ? numbered("", columns.rows) : matrix.column_names);
  if (columns.rows > most_rows_as_text) return;
  findings.add_table("column_factors.csv", [&matrix, columns](std::ostream& out) {
    out << "column";
    for (const std::string& heading : numbered("factor_", columns.cols)) out << ',' << heading;
    out << '\n';
    write_rows(out, columns,
               [&](Index j) { return csv_cell(name_or_number(matrix.column_names, j)); });
  });
}

}  // namespace symnmf
