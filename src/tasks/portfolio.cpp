#include <fmt/core.h>

#include <numeric>

#include "src/core/phrase.hpp"
#include "src/tasks/inputs/stored_model.hpp"
#include "src/tasks/results/portfolio_findings.hpp"

namespace symnmf {

Result portfolio(Context& context, const Weights& holdings, const PortfolioTask& task) {
  Call call(context, "portfolio", path_or_mark(holdings), task);
  const Comm& comm = call.comm;
  if (!is_given(task.model))
    throw InputError(phrase("portfolio needs <--model>, the result of `risk`"));
  std::optional<StoredModel> stored;
  std::vector<std::string> all;
  comm.agree([&] { all = stored.emplace(task).texts("/instruments"); });
  std::vector<std::string> also_read = side_files(task.options);
  also_read.push_back(model_file(task));
  call.open_folder(task.output, false, also_read);
  const Partition rows = comm.partition(std::ssize(all));
  const Names names(rows, all);
  ReadOptions read = stored->how_read();
  read.decimal = task.decimal;
  read.encoding = task.encoding;

  Books books;
  HeldModel model;
  call.timed(Phase::load, [&] {
    std::vector<Index> own(rows.local());
    std::iota(own.begin(), own.end(), rows.mine().begin);
    std::vector<double> last_prices;
    comm.agree([&] { last_prices = stored->rows_of<double>("/last_prices", own); });
    books = read_books(comm, holdings, task.options, read, rows, names, last_prices);
    own = books.held;
    for (Index& instrument : own) instrument += rows.mine().begin;
    comm.agree([&] { model = stored->held_part(own); });
    std::vector<Index> repaired;
    const std::vector<int> flags = stored->rows_of<int>("/recently_repaired", own);
    for (std::size_t at = 0; at < flags.size(); ++at) {
      if (flags[at] != 0) repaired.push_back(own[at]);
    }
    if (const Names::Listed named = names.list(comm, repaired, most_named_changes); named.count > 0)
      throw InputError(
          phrase("the model takes a move of {} for a split or a bad print, but it is too recent to "
                 "tell; fit it again with <--splits warn> to count such moves, or <--splits "
                 "repair> if it is one",
                 named.text));
  });
  Findings findings(comm, rows, names);
  findings.add_instruments();
  if (!model.factors.dates.empty()) findings.add("/dates", model.factors.dates);
  Json fields{{"n", rows.n}, {"k", model.k}, {"factors", model.factors.names.size()}};
  for (const char* key : {"cluster_names", "leading_members"}) {
    if (stored->summary.contains(key)) fields[key] = stored->summary[key];
  }
  call.timed(Phase::model, [&] {
    fields.update(add_portfolios(comm, books, model, task.options, task.level.value_or(0), rows,
                                 names, read, findings));
  });
  return findings.finish(call, fields);
}

}  // namespace symnmf
