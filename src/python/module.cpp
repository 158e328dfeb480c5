// The extension module: keywords in, arrays out. It has no classes, so that the CPU and the CUDA
// module can serve one process. symnmf/_core.pyi describes it.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "src/comm/process_mpi.hpp"
#include "src/comm/session.hpp"
#include "src/core/phrase.hpp"
#include "src/core/timer.hpp"
#include "src/io/arrays/input_file.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/source/folder.hpp"
#include "src/python/convert.hpp"
#include "src/tasks/options/commands.hpp"

namespace symnmf::python {
namespace {

#ifdef OPEN_MPI
constexpr const char* mpi_family = "Open MPI";
#else
constexpr const char* mpi_family = "MPICH";
#endif

/// Runs Python's signal handlers and the listener during a call. What they raise stops it.
class Interpreter {
 public:
  void attend(ContextOptions& machine, const nb::callable& listener) {
    machine.listener = [this, &listener](Message kind, const std::string& text) {
      with_python([&] { listener(static_cast<int>(kind), bytes_of(text)); });
    };
    machine.stop_requested = [this] {
      if (clock_.seconds() < next_look_) return raised_.has_value();
      next_look_ = clock_.seconds() + 0.05;  // the GIL may be another thread's
      with_python([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
      return raised_.has_value();
    };
  }

  void raise_what_was_raised() {
    if (!raised_) return;
    raised_->restore();
    throw nb::python_error();
  }

 private:
  void with_python(const std::function<void()>& work) {
    const nb::gil_scoped_acquire gil;
    try {
      work();
    } catch (nb::python_error& error) {
      if (!raised_) raised_.emplace(std::move(error));
    }
  }

  Stopwatch clock_;
  double next_look_ = 0;
  std::optional<nb::python_error> raised_;
};

FitOptions& fit_options_of(Request& request) {
  if (auto* task = std::any_cast<FactorTask>(&request.task)) return task->fit;
  if (auto* task = std::any_cast<PlanTask>(&request.task)) return task->run.fit;
  if (auto* task = std::any_cast<RiskTask>(&request.task)) return task->run.fit;
  return std::any_cast<ClusterTask&>(request.task).fit;
}

/// An option that Python gave as an object, where a flag would give a path.
void set_from_memory(Request& request, const std::string& name, nb::handle given, Result& kept) {
  if (auto* task = std::any_cast<NmfTask>(&request.task)) {
    if (name == "graph") {
      task->graphs = {input_of(given[0]), input_of(given[1])};
    } else {
      (name == "mask" ? task->mask : task->init) = input_of(given);
    }
    return;
  }
  if (name == "factors") {
    auto& factors = std::any_cast<RegressTask&>(request.task).factors;
    if (nb::isinstance<nb::bytes>(given[0])) {
      factors = &(kept = result_of(given));
    } else {
      factors = std::get<HostPanel>(input_of(given));
    }
    return;
  }
  if (name == "to") {
    std::any_cast<AssignTask&>(request.task).to = &(kept = result_of(given));
    return;
  }
  if (name == "model") {
    std::any_cast<PortfolioTask&>(request.task).model = &(kept = result_of(given));
    return;
  }
  if (name == "init") {
    FitOptions& fit = fit_options_of(request);
    fit.init = std::get<HostMatrix>(input_of(given[0]));
    for (const nb::handle label : given[1]) fit.init_labels.push_back(nb::cast<int>(label));
    return;
  }
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const nb::handle pair : given) pairs.emplace_back(text_of(pair[0]), text_of(pair[1]));
  if (name == "truth") {
    auto* const watch = std::any_cast<MonitorTask>(&request.task);
    (watch != nullptr ? watch->truth : fit_options_of(request).truth) =
        std::map(pairs.begin(), pairs.end());
  } else {
    fit_options_of(request).unknown_pairs = std::move(pairs);
  }
}

std::unique_ptr<Request> request_of(const Command& command, const nb::dict& deck,
                                    const nb::dict& options, Result& factors) {
  std::unique_ptr<Request> request = command.request();
  for (const auto [key, text] : deck) {
    const auto name = nb::cast<std::string>(key);
    if (takes_deck_key(command, *request, name)) request->options.find(name)->set(text_of(text));
  }
  for (const auto [key, value] : options) {
    const auto name = nb::cast<std::string>(key);
    if (nb::isinstance<nb::bytes>(value)) {
      request->options.find(name)->set(text_of(value));
    } else {
      set_from_memory(*request, name, value, factors);
    }
  }
  return request;
}

nb::tuple run(const std::string& name, nb::handle given, const nb::dict& options,
              const nb::dict& tables, const nb::bytes& deck_path, const nb::dict& deck,
              std::optional<MPI_Fint> comm, const std::string& why_this_build,
              const nb::callable& listener) {
  Result factors;
  const std::unique_ptr<Request> request = request_of(command_named(name), deck, options, factors);
  for (const auto [key, table] : tables) request->machine.tables[text_of(key)] = table_of(table);
  request->origin.deck = text_of(deck_path);
  request->origin.why_this_build = why_this_build;
  const Input input = input_of(given);
  Interpreter interpreter;
  interpreter.attend(request->machine, listener);
  Result result;
  try {
    const nb::gil_scoped_release others_may_run;
    Context context(comm ? comm_of_handle(*comm) : MPI_COMM_NULL, request->machine);
    result = request->run(context, input);
  } catch (const Interrupted&) {
    interpreter.raise_what_was_raised();
    throw;
  }
  interpreter.raise_what_was_raised();
  return tuple_of(std::move(result));
}

void check(const std::string& name, const nb::dict& options, const nb::dict& deck) {
  Result factors;
  request_of(command_named(name), deck, options, factors);
}

nb::list options_of(const std::string& name) {
  nb::list rows;
  const std::unique_ptr<Request> request = command_named(name).request();
  for (const Option& row : request->options.rows)
    rows.append(nb::make_tuple(row.name, row.help, row.choices, row.shown_default,
                               row.get().index(), row.required, row.placeholder));
  return rows;
}

/// The Parquet or Feather files at a path, each with whether it is Feather.
nb::list arrow_files(const nb::bytes& given) {
  const std::string path = text_of(given);
  std::error_code reported_on_reading;
  std::vector<std::filesystem::path> files;
  if (std::filesystem::is_regular_file(path, reported_on_reading)) files = {path};
  if (std::filesystem::is_directory(path, reported_on_reading) && tables_under(path, "").empty())
    files = arrow_files_under(path);
  nb::list found;
  for (const std::string file : files) {
    const InputFile source(file);
    if (source.is_arrow())
      found.append(nb::make_tuple(bytes_of(file), source.format == InputFile::Format::feather));
  }
  return found;
}

void save(nb::handle parts, const nb::bytes& folder) {
  const Result result = result_of(parts);
  const std::string path = text_of(folder);
  const nb::gil_scoped_release others_may_run;
  result.save(path);
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    PyErr_Format(PyExc_ValueError, "%s", error.what());
  } catch (const Interrupted& error) {
    PyErr_Format(PyExc_KeyboardInterrupt, "%s", error.what());
  }
}

void define(nb::module_& module) {
  nb::register_exception_translator(translate);
  spell_as_keywords();
  module.def("spell_as_keywords", spell_as_keywords);
  module.def("run", run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg(), nb::arg());
  module.def("check", check);
  module.def("options", options_of);
  module.def("commands", [] {
    nb::list names;
    for (const Command& command : commands()) names.append(command.name);
    return names;
  });
  module.def("arrow_files", arrow_files);
  module.attr("file_heading") = std::string(file_heading);
  module.def("save", save);
  module.def("load",
             [](const nb::bytes& folder) { return tuple_of(Result::load(text_of(folder))); });
  module.def("obstacle", obstacle_to_this_build);
  module.def("resource_of_environment", resource_of_environment);
  module.def("mpi_runs", mpi_has_started);
  module.def("mpi_version", mpi_version);
  module.attr("mpi_family") = mpi_family;
  module.attr("version") = version_text();
}

}  // namespace
}  // namespace symnmf::python

NB_MODULE(SYMNMF_MODULE, module) { symnmf::python::define(module); }  // NOLINT
