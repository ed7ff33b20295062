#include "engine/paths.h"

#include <algorithm>

#include "engine/blocks.h"
#include "engine/events.h"
#include "engine/noise.h"

namespace mcerror {
namespace {

struct Scratch {
  Registers registers;
  std::vector<double> slots;
  Noise noise;
  EventLoop events;
};

const Code& code_for(Lanes lanes, const Stage& stage, const PathJob& job) {
  static const Code none;
  const Code* code = &none;
  for (const Action& action : job.schedule) {
    if (action.lanes != lanes) continue;
    require(code == &none || code == &stage.sections[action.section], "two kinds of event");
    code = &stage.sections[action.section];
  }
  return *code;
}

// Returns about how many instructions a block runs.
std::int64_t validate_job(const Stage& stage, const PathJob& job) {
  require(stage.inputs >= 1, "paths with no key");
  require(job.first >= 0 && job.first % kLanes == 0 && job.paths > 0, "a bad range of paths");
  require(!job.schedule.empty() && job.schedule.front().section == 0 &&
              job.schedule.front().lanes == Lanes::all,
          "a schedule with no start");
  require(static_cast<std::int64_t>(job.ends.size()) == job.times.rows, "rows with no time");
  require(job.events >= 0 && job.events <= kMaxEvents, "a bad count of events");
  for (const double step : job.steps) require(step > 0, "a step that is not positive");
  std::int64_t steps = 0;
  std::int64_t cost = 0;
  for (const Action& action : job.schedule) {
    require(action.section >= 0 && action.section < static_cast<int>(stage.sections.size()),
            "an unknown section");
    require(action.row >= 0 && action.row < job.times.rows, "a row out of range");
    require(action.lanes >= Lanes::all && action.lanes <= Lanes::resumed, "unknown lanes");
    require(action.span >= 0, "a negative span");
    steps += action.span;
    cost += static_cast<std::int64_t>(stage.sections[action.section].size()) + action.span;
  }
  require(steps <= static_cast<std::int64_t>(job.steps.size()), "a schedule longer than its grid");
  return cost + static_cast<std::int64_t>(job.events) *
                    static_cast<std::int64_t>(code_for(Lanes::due, stage, job).size());
}

}  // namespace

std::size_t emitted(const Program& program, const PathJob& job) {
  validate_job(program.paths, job);
  std::size_t count = 0;
  for (const Action& action : job.schedule) count += program.paths.outputs[action.section].size();
  return count;
}

std::vector<Moments> run_paths(const Context& context, const Program& program,
                               const double* parameters, const PathJob& job, double* kept) {
  const Stage& stage = program.paths;
  const std::int64_t cost = validate_job(stage, job);
  std::vector<double> slots = run_setup(context.kernels, program, parameters);
  const std::size_t first_timed = slots.size();
  const std::size_t timed = program.rows.outputs.front().size();
  std::vector<double> table(timed * job.times.rows);
  run_rows(context, program, slots, job.times, table.data());
  slots.resize(first_timed + timed);
  const NoisePlan plan(job.steps, stage.inputs - 1, job.sobol,
                       job.events > 0 ? 4 + static_cast<int>(3 * job.events) : 0, job.seed);

  const auto block = [&](Scratch& scratch, std::int64_t first, int used,
                         std::vector<Moments>& moments) {
    const int lanes = whole_groups(used);
    Registers& registers = scratch.registers;
    scratch.noise.start(job.first + first, lanes, registers[0]);
    const Constants constants{scratch.slots.data(), program.table, scratch.noise.event_points(),
                              plan.event_dimensions};
    std::int64_t rounds = 0;
    int row = -1;
    std::size_t column = 0;
    for (const Action& action : job.schedule) {
      if (action.row != row) {
        row = action.row;
        for (std::size_t k = 0; k < timed; ++k) {
          scratch.slots[first_timed + k] = table[k * job.times.rows + row];
        }
      }
      scratch.noise.advance(action.span, registers);
      if (action.lanes == Lanes::resumed) {
        scratch.events.resume(context.kernels, registers, constants);
      } else if (action.lanes == Lanes::due) {
        rounds += scratch.events.run(context.kernels, registers, constants, used, job.ends[row]);
        if (rounds > kMaxEvents + 16 * job.times.rows) throw TooManyEvents();
      } else {
        context.kernels.run(stage.sections[action.section], registers, constants, used);
      }
      for (const int output : stage.outputs[action.section]) {
        if (kept == nullptr) {
          moments[column].add(context.kernels, registers[output], used);
        } else {
          std::copy_n(registers[output], used, kept + column * job.paths + first);
        }
        ++column;
      }
    }
  };
  // Where few lanes jump in a step, a wide block gathers enough of them to fill a vector.
  const bool is_sparse = job.events > 0 && 8 * job.events < static_cast<double>(job.steps.size());
  const int width = is_sparse ? kLanes : kNarrowBlock;
  const Scratch prototype{Registers(stage.registers, width), slots,
                          Noise(context.kernels, plan, width),
                          EventLoop(stage, code_for(Lanes::due, stage, job),
                                    code_for(Lanes::resumed, stage, job), width)};
  return run_blocks(context, job.paths, width, cost, kept == nullptr ? emitted(program, job) : 0,
                    prototype, block);
}

}  // namespace mcerror
