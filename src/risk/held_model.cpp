#include "src/risk/held_model.hpp"

#include "src/solvers/tall.hpp"

namespace symnmf {

void HeldModel::take_residuals(Array<float> residuals) {
  read_on_host(residuals, [&](In values) {
    for (Index i = 0; i < values.rows; ++i) {
      Index last = days() - 1;
      while (last >= 0 && std::isnan(values(i, last))) --last;
      last_days.push_back(last);
    }
  });
  returns = std::move(residuals);
  present = Array<float>("days with a return", returns.rows, returns.cols, Contents::unset);
  mark_present(returns, present);
  finish_rows(returns, false);
  mix(exposures, transpose(factors.returns), returns, true);
}

HeldModel held_part(const Series& series, const RiskModel& model, const Clustering& clustering,
                    const std::vector<Index>& rows) {
  const Index f = model.exposures.cols;
  HeldModel held{
      {model.factors, model.factor_covariance, {}, {}, model.half_life, model.daily_regime}};
  held.k = clustering.k();
  const std::vector<float> all = download(model.exposures);
  std::vector<float> exposures;
  std::vector<Index> instruments;
  for (const Index i : rows) {
    exposures.insert(exposures.end(), all.begin() + i * f, all.begin() + (i + 1) * f);
    held.specific_variances.push_back(model.specific_variances[i]);
    held.labels.push_back(clustering.labels[i]);
    instruments.push_back(series.rows.mine().begin + i);
  }
  held.exposures = upload("exposures", exposures, f);
  const Range days{0, series.observations};
  Array<float> residuals("residuals", std::ssize(rows), days.size(), Contents::unset);
  if (!rows.empty())
    own_chosen_instruments(series, days, instruments)->read({0, residuals.rows}, days, residuals);
  mix(held.exposures, -1 * transpose(held.factors.returns), residuals, true);
  held.take_residuals(std::move(residuals));
  return held;
}

}  // namespace symnmf
