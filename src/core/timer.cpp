#include "src/core/timer.hpp"

#include <array>

#include "src/core/traffic.hpp"

namespace symnmf {
namespace {

std::array<double, 2> spent{};
int open_charges = 0;

}  // namespace

double seconds_spent(Activity activity) { return spent[static_cast<int>(activity)]; }

void add_seconds(Activity activity, double seconds) {
  if (open_charges == 0) spent[static_cast<int>(activity)] += seconds;
}

Charge::Charge(Activity activity) : activity_(activity) { ++open_charges; }

Charge::~Charge() {
  if (--open_charges == 0) spent[static_cast<int>(activity_)] += watch_.seconds();
}

}  // namespace symnmf
