#pragma once

// Stress tests: today's holdings over past dates, or under one factor's move.

#include "src/risk/held_model.hpp"

namespace symnmf {

struct Scenario {
  std::string name;
  std::vector<double> returns;  ///< of the held instruments
  std::vector<Index> modelled;  ///< those of them for which the model stands in on some day
};

/// From lists that commas separate, of FROM:TO and of FACTOR=RETURN. Does not communicate.
std::vector<Scenario> scenarios_of(const HeldModel& model, const std::string& periods,
                                   const std::string& shocks);

}  // namespace symnmf
