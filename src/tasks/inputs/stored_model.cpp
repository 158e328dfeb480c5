#include "src/tasks/inputs/stored_model.hpp"

#include <fstream>
#include <numeric>

#include "src/core/phrase.hpp"
#include "src/tasks/results/findings.hpp"

namespace symnmf {

std::string model_file(const PortfolioTask& task) {
  const std::filesystem::path path = path_of(task.model);
  return path.empty() || is_regular_file(path) ? path : path / "result.h5";
}

StoredModel::StoredModel(const PortfolioTask& task) {
  if (const auto* result = std::get_if<1>(&task.model); result != nullptr && *result != nullptr) {
    result_ = *result;
    summary = Json::parse(result_->summary, nullptr, false);
  } else if (const std::filesystem::path path = model_file(task); exists(path)) {
    file_.emplace(path);
    summary = Json::parse(std::ifstream(path.parent_path() / "summary.json"), nullptr, false);
  }
  if (!summary.contains("options") || shape_of("/factor_covariance")[0] == 0)
    throw InputError(path_or_mark(task.model) +
                     phrase(" holds no risk model; <symnmf risk> writes one"));
}

std::array<Index, 2> StoredModel::shape_of(const std::string& dataset) const {
  if (file_ ? !file_->has(dataset) : !result_->datasets.contains(dataset)) return {};
  if (file_) return {file_->open(dataset).rows, file_->open(dataset).cols};
  return std::visit(
      [](const auto& all) {
        return std::array{all.rows(), std::max<Index>(all.cols, 1)};
      },
      result_->datasets.at(dataset));
}

std::vector<std::string> StoredModel::texts(const std::string& dataset) const {
  if (shape_of(dataset)[0] == 0) return {};
  return file_ ? file_->open(dataset).strings() : result_->array<std::string>(dataset).values;
}

template <class T>
std::vector<T> StoredModel::rows_of(const std::string& dataset,
                                    const std::vector<Index>& rows) const {
  const auto [height, width] = shape_of(dataset);
  if (height == 0) return {};
  if (!rows.empty() && rows.back() >= height)
    throw InputError("the model's " + dataset + " is too short");
  std::vector<T> values(rows.size() * width);
  const std::optional<H5Dataset> stored =
      file_ ? std::optional(file_->open(dataset)) : std::nullopt;
  for (Index at = 0, end = 0; at < std::ssize(rows); at = end) {
    for (end = at + 1; end < std::ssize(rows) && rows[end] == rows[end - 1] + 1;) ++end;
    const Range run{rows[at], rows[end - 1] + 1};
    T* const to = &values[at * width];
    if (stored) {
      stored->read<T>(run, {0, width}, {to, run.size(), width, width});
      continue;
    }
    std::visit(
        [&, cols = width]<class Held>(const HostArray<Held>& all) {
          if constexpr (std::is_arithmetic_v<Held>)
            std::copy_n(&all.values[run.begin * cols], run.size() * cols, to);
        },
        result_->datasets.at(dataset));
  }
  return values;
}
template std::vector<double> StoredModel::rows_of(const std::string&,
                                                  const std::vector<Index>&) const;
template std::vector<int> StoredModel::rows_of(const std::string&, const std::vector<Index>&) const;

Small StoredModel::whole(const std::string& dataset) const {
  const auto [height, width] = shape_of(dataset);
  std::vector<Index> all(height);
  std::iota(all.begin(), all.end(), 0);
  Small values(height, width);
  values.values = rows_of<double>(dataset, all);
  return values;
}

ReadOptions StoredModel::how_read() const {
  const Json& options = summary["options"];
  const auto types = names_of(ReturnType());
  ReadOptions read;
  read.return_type = static_cast<ReturnType>(parse_choice(
      "return-type", options.value("return_type", "simple"), {types.begin(), types.end()}));
  read.horizon = options.value("horizon", Index{1});
  return read;
}

HeldModel StoredModel::held_part(const std::vector<Index>& instruments) const {
  const Json& options = summary["options"];
  HeldModel held;
  held.factor_covariance = whole("/factor_covariance");
  const Index f = held.factor_covariance.rows;
  held.factors = {whole("/model_returns"), texts("/factors"), texts("/dates")};
  if (held.factors.names.empty()) {
    held.factors.names = numbered("cluster_", f - 1);
    held.factors.names.insert(held.factors.names.begin(), "market");
  }
  if (shape_of("/exposures")[1] != f || std::ssize(held.factors.names) != f ||
      shape_of("/residuals")[1] != held.days())
    throw InputError("the model's datasets do not fit each other");
  held.exposures = upload("exposures", rows_of<float>("/exposures", instruments), f);
  held.specific_variances = rows_of<float>("/specific_variance", instruments);
  held.half_life = options.value("half_life", 0.0);
  held.daily_regime = summary.value("daily_regime", 1.0);
  held.labels = rows_of<int>("/labels", instruments);
  held.k = summary.value("k", Index{1});
  held.return_type = how_read().return_type;
  held.keeps_gap_moves = shape_of("/last_prices")[0] > 0;
  if (held.days() > 0)
    held.take_residuals(
        upload("residuals", rows_of<float>("/residuals", instruments), held.days()));
  return held;
}

}  // namespace symnmf
