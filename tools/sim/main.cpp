#include "faults/real/real_target.hpp"
#include "faults/rigs/programs.hpp"
#include "faults/soak/soak.hpp"
#include "protocol/schema/owner.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/sim/commands.hpp"
#include "tools/sim/in_cluster.hpp"
#include "tools/sim/output.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <thread>

namespace holdfast::sim {
namespace {

constexpr const char* examples = R"(Examples:
  holdfast-sim run --seeds 100000
  holdfast-sim sweep
  holdfast-sim replay scenarios/*.json
  holdfast-sim import trace.jsonl --out incident.json
  holdfast-sim timeline trace.jsonl --out page.html
  holdfast-sim replay scenarios/ssh_drop_mid_cell.json --on ssh --compare
  holdfast-sim run --on docker --seeds 200 --jobs 4
  holdfast-sim soak --short
  holdfast-sim chaos --on ssh --rate 0.3 --out run.json mcp

Exit codes: 0 all held, 1 a promise or an expectation broke, 2 usage or a bad file,
3 the target can't run here or can't produce a fault.)";

/// CLI11 by itself would wrap a negative number round, and read a leading zero as octal.
CLI::Validator whole_number(std::uint64_t least, std::uint64_t most = UINT64_MAX) {
  const auto check = [=](std::string& text) -> std::string {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size() || number < least ||
        number > most) {
      return "must be a whole number from " + std::to_string(least) + " to " +
             std::to_string(most) + ", not " + in_quotes(text);
    }
    text = std::to_string(number);
    return {};
  };
  return {check, ""};
}

CLI::Validator positive_seconds() {
  const auto check = [](const std::string& text) -> std::string {
    char* end = nullptr;
    const double seconds = std::strtod(text.c_str(), &end);
    return *end == '\0' && seconds > 0 && seconds < 1e9
               ? ""
               : "must be a positive number of seconds, not " + in_quotes(text);
  };
  return {check, ""};
}

CLI::Validator share() {
  const auto check = [](const std::string& text) -> std::string {
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    return !text.empty() && *end == '\0' && number >= 0 && number <= 1
               ? ""
               : "must be a number from 0 to 1, not " + in_quotes(text);
  };
  return {check, ""};
}

void add_jobs(CLI::App& command, Options& options) {
  command.add_option("--jobs", options.jobs, "Runs at once (default: one per core)")
      ->type_name("N")
      ->transform(whole_number(1, 1024));
}

void add_target(CLI::App& command, Options& options) {
  command.add_option("--on", options.target, "Where to play (default: sim)")
      ->type_name("TARGET")
      ->check(CLI::IsMember({"sim", "local", "ssh", "docker", "k8s", "slurm"}));
}

void add_campaign_flags(CLI::App& command, Options& options) {
  add_jobs(command, options);
  command.add_option("--out", options.out, "Where failing scenarios go (default: failures)")
      ->type_name("DIR");
  command.add_flag("--json", options.json, "Print one JSON object");
}

void add_run(CLI::App& app, Options& options) {
  CLI::App& run = *app.add_subcommand("run", "Check the promises on drawn scenarios");
  auto* seeds = run.add_option("--seeds", options.seeds, "How many (default: 10000; real: 20)")
                    ->type_name("N")
                    ->transform(whole_number(1));
  run.add_option("--for", options.seconds, "As many as fit in this time")
      ->type_name("SECONDS")
      ->check(positive_seconds())
      ->excludes(seeds);
  run.add_option("--seed", options.seed, "The first seed (default: 1)")
      ->type_name("FIRST")
      ->transform(whole_number(0));
  add_target(run, options);
  add_campaign_flags(run, options);
}

void add_sweep(CLI::App& app, Options& options) {
  CLI::App& sweep = *app.add_subcommand("sweep", "Inject every fault at every protocol step");
  sweep.add_flag("--singles", options.singles_only, "Leave out the pairs");
  add_campaign_flags(sweep, options);
}

void add_replay(CLI::App& app, Options& options) {
  CLI::App& replay = *app.add_subcommand("replay", "Play scenario files");
  replay.add_option("FILE", options.files, "Scenario files")->required();
  add_target(replay, options);
  replay.add_flag("--compare", options.compare, "Check that the simulator gives each real outcome");
  replay.add_flag("--allow-skips", options.allow_skips, "Exit 0 even if a fault was skipped");
  add_jobs(replay, options);
  replay.add_flag("--json", options.json, "Print one JSON object");
  replay.add_option("--seed", options.seed, "In place of the file's")
      ->type_name("N")
      ->transform(whole_number(0));
  replay.add_option("--trace", options.trace, "Write the history as JSON Lines")->type_name("FILE");
  replay.add_option("--html", options.html, "Write a timeline as one page")->type_name("FILE");
}

void add_soak(CLI::App& app, Options& options) {
  CLI::App& soak = *app.add_subcommand("soak", "Put real hosts under load");
  std::vector<std::string> names;
  for (const soak::Part& part : soak::parts()) {
    names.emplace_back(part.name);
  }
  soak.add_option("PART", options.parts, "Which to run (default: all)")
      ->check(CLI::IsMember(names));
  soak.add_flag("--short", options.brief, "Small numbers, and no check on time or memory");
  soak.add_option("--for", options.seconds, "How long faults go on (default: 600)")
      ->type_name("SECONDS")
      ->check(positive_seconds());
  soak.add_option("--seed", options.seed, "Of the first round of faults (default: 1)")
      ->type_name("FIRST")
      ->transform(whole_number(0));
  soak.add_option("--out", options.out, "Where failing rounds go (default: failures)")
      ->type_name("DIR");
}

void add_chaos(CLI::App& app, Options& options) {
  CLI::App& chaos =
      *app.add_subcommand("chaos", "Stand in for holdfast serve or mcp, and strike with faults");
  chaos.add_option("COMMAND", options.front_end, "What to stand in for. Its own flags follow it")
      ->required()
      ->check(CLI::IsMember({"serve", "mcp"}));
  chaos.add_option("--on", options.target, "The throwaway target (default: local)")
      ->type_name("TARGET")
      ->check(CLI::IsMember({"local", "ssh", "docker"}));
  chaos.add_option("--seed", options.seed, "Decides the strikes (default: 1)")
      ->type_name("N")
      ->transform(whole_number(0));
  chaos.add_option("--faults", options.faults, "Such as kill,ssh_drop:5 (default: the usual ones)")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  chaos.add_option("--rate", options.rate, "The share of cells that are struck (default: 0.2)")
      ->type_name("R")
      ->check(share());
  chaos.add_option("--out", options.output, "Write what happened as a scenario")->type_name("FILE");
}

/// Takes the words that `chaos` passes on to its host, and returns how many are left to parse.
int take_host_words(int argc, char** argv, Options& options) {
  for (int place = 2; place < argc && std::string_view(argv[1]) == "chaos"; ++place) {
    const std::string_view word = argv[place];
    if ((word == "serve" || word == "mcp") && std::string_view(argv[place - 1]) != "--out") {
      options.host_words.assign(argv + place + 1, argv + argc);
      return place + 1;
    }
  }
  return argc;
}

void add_converters(CLI::App& app, Options& options) {
  const auto add = [&](const char* name, const char* purpose, const char* output_flags) {
    CLI::App* command = app.add_subcommand(name, purpose);
    command->add_option(output_flags, options.output, "In place of stdout")->type_name("FILE");
    return command;
  };
  CLI::App& shrink = *add("shrink", "Cut a failing scenario down to what matters", "-o,--out");
  shrink.add_option("FILE", options.files, "A scenario file")->required()->expected(1);
  shrink.add_option("--seed", options.seed, "In place of the file's")
      ->type_name("N")
      ->transform(whole_number(0));
  for (CLI::App* command : {add("import", "Turn a trace into a scenario", "-o,--out"),
                            add("timeline", "Draw a trace as one HTML page", "-o,--out,--html")}) {
    command->add_option("TRACE", options.files, "Trace files, or a state directory")->required();
  }
}

/// CLI11 would only say that a subcommand is required.
void check_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names.emplace_back(command->get_name());
  }
  if (!word.starts_with('-') && std::ranges::count(names, word) == 0) {
    const std::string guess = did_you_mean(word, names);
    throw UsageError("unknown command " + in_quotes(word) +
                     (guess.empty() ? "; --help lists the commands" : guess));
  }
}

int fail(const std::exception& error, int code) {
  std::cerr << "holdfast-sim: " << error.what() << '\n';
  return code;
}

int run_program(int argc, char** argv) {
  Options options{.jobs = std::max(1U, std::thread::hardware_concurrency())};
  CLI::App app("Holds Holdfast to its promises, under injected faults.", "holdfast-sim");
  app.footer(examples)->require_subcommand(1);
  app.set_version_flag("--version", "holdfast-sim " HOLDFAST_VERSION);
  add_run(app, options);
  add_sweep(app, options);
  add_replay(app, options);
  add_soak(app, options);
  add_chaos(app, options);
  add_converters(app, options);
  if (argc > 1) {
    check_command(app, argv[1]);
  }
  try {
    app.parse(take_host_words(argc, argv, options), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_code::held : exit_code::usage;
  }
  check_outputs(options);
  if (needs_cluster(options)) {
    return run_in_cluster(options, {argv + 1, argv + argc});
  }
  if (app.got_subcommand("run")) {
    return options.target == "sim" ? run_command(options) : real_run_command(options);
  }
  if (app.got_subcommand("soak")) {
    return soak_command(options);
  }
  if (app.got_subcommand("chaos")) {
    return chaos_command(options);
  }
  if (app.got_subcommand("shrink")) {
    return shrink_command(options);
  }
  if (app.got_subcommand("import")) {
    return import_command(options);
  }
  if (app.got_subcommand("timeline")) {
    return timeline_command(options);
  }
  return app.got_subcommand("sweep") ? sweep_command(options) : replay_command(options);
}

} // namespace
} // namespace holdfast::sim

int main(int argc, char** argv) {
  try {
    const int code = holdfast::sim::run_program(argc, argv);
    if (!std::cout.flush()) {
      throw std::runtime_error("can't write the report to stdout");
    }
    return code;
  } catch (const holdfast::faults::Interrupted& error) {
    return holdfast::sim::fail(error, holdfast::sim::exit_code::interrupted);
  } catch (const holdfast::rigs::Unavailable& error) {
    return holdfast::sim::fail(error, holdfast::sim::exit_code::unavailable);
  } catch (const std::exception& error) {
    return holdfast::sim::fail(error, holdfast::sim::exit_code::usage);
  }
}
