#pragma once

// What belongs to one call of the front door: its warnings, its listener and the request to stop.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/core/changes.hpp"
#include "src/core/log.hpp"
#include "src/core/timer.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

/// At most one exists at a time.
struct CallScope {
  CallScope();
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  std::function<void(Message, const std::string&)> listener;
  std::vector<std::string> warnings;
  std::vector<Change> changes;
  const std::map<std::string, HostTable>* tables = nullptr;  ///< that the caller has lent
  std::function<bool()> stop_requested;
  /// Set once stopping would lose work that a checkpoint could hold. A stop then waits a few
  /// seconds for the step to end.
  bool can_save = false;
  std::optional<Stopwatch> since_asked_to_stop;
  /// How many Comm::agree calls are open. Inside one, a rank may throw alone.
  int agreements = 0;
};

/// Null outside a call.
CallScope* current_call();

/// Throws Interrupted if this rank has been asked to stop, and is inside Comm::agree.
void heed_stop();

}  // namespace symnmf
