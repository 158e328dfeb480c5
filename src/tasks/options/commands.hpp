#pragma once

// The tasks by name, with their options as text: all that the program and Python need.

#include <any>

#include "src/tasks/options/option.hpp"
#include "symnmf/symnmf.hpp"

namespace symnmf {

/// How a task was asked for, for its messages and its summary.
struct Origin {
  std::vector<std::string> arguments;
  std::string deck;
  std::vector<std::string> unused_keys;  ///< of the deck, which belong to other commands
  std::string why_this_build = "auto";
};

/// A task that is being filled in. Its table refers to it, so it stays where it is.
struct Request {
  std::any task;
  ContextOptions machine;
  OptionTable options;
  Origin origin;
  std::function<Result(Context&, const Input&)> run;
};

struct Command {
  const char* name;
  const char* purpose;
  const char* input;  ///< its placeholder in the help, or empty if it takes none
  const char* input_help;
  std::unique_ptr<Request> (*request)();
};

const std::vector<Command>& commands();
/// Throws InputError if there is none.
const Command& command_named(const std::string& name);

/// Whether a deck's key sets an option of this command. One deck can serve several, so a key of
/// another is noted in the request, and only one that none knows throws.
bool takes_deck_key(const Command& command, Request& request, const std::string& key);

/// The value of SYMNMF_RESOURCE, or nothing. It loses to a flag, and beats a deck.
std::string resource_of_environment();
bool built_for_gpu();
/// Empty if this build can run here; else why not. Starts nothing.
std::string obstacle_to_this_build();
/// "VERSION (commit)"
std::string version_text();

}  // namespace symnmf
