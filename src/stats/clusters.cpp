// The working model is written h = omega + gain * past, where `past` averages the earlier squares
// with weights that fall by `memory` each step. In GARCH's terms memory is beta, and gain is
// alpha / (1 - beta). The long-run variance is omega / (1 - gain). Memory and gain are integrated
// on a grid, and omega by Laplace's method.
#include "stats/clusters.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <stdexcept>

namespace mcerror {
namespace {

constexpr int kMemories = 9;
constexpr int kGains = 40;
// Models whose tempered deviance is this far above the least have no weight to speak of.
constexpr double kFarDeviance = 14;
// A run of zeros would draw omega to 0.
constexpr double kLeastOmega = 1e-4;

// Half-lives from half a step to 60 steps.
double memory_at(int k) { return 1 - std::exp2(-0.5 - 0.75 * k); }

// The cells narrow towards a gain of 1, where the long-run variance changes fastest.
double gain_edge(int k) { return 1 - std::pow(1 - static_cast<double>(k) / kGains, 1.3); }

double gain_at(int k) { return (gain_edge(k) + gain_edge(k + 1)) / 2; }

std::vector<double> past_averages(const std::vector<double>& squares, double memory) {
  std::vector<double> past(squares.size());
  double average = 1;
  for (std::size_t t = 0; t < squares.size(); ++t) {
    past[t] = average;
    average = memory * average + (1 - memory) * squares[t];
  }
  return past;
}

// One model at its best omega. `information` is twice Fisher's, in log(omega).
struct Model {
  int memory = 0;
  int gain = 0;
  double omega = 1;
  double deviance = 0;
  double information = 0;
};

// One step of Fisher's scoring in log(omega), which it returns.
double score_omega(const std::vector<double>& squares, const std::vector<double>& past,
                   Model& model) {
  // A product of this many variances stays finite, and needs one logarithm.
  constexpr std::size_t kFactors = 32;
  const double gain = gain_at(model.gain);
  const double omega = model.omega;
  double deviance = 0;
  double score = 0;
  double information = 0;
  for (std::size_t first = 0; first < squares.size(); first += kFactors) {
    const std::size_t last = std::min(first + kFactors, squares.size());
    double product = 1;
    for (std::size_t t = first; t < last; ++t) {
      const double precision = 1 / (omega + gain * past[t]);
      const double shock = squares[t] * precision;
      product *= precision;
      deviance += shock;
      score += precision * (shock - 1);
      information += precision * precision;
    }
    deviance -= std::log(product);
  }
  score *= omega;
  model.information = information * omega * omega;
  const double step =
      std::clamp(score / model.information, std::max(-1.0, std::log(kLeastOmega / omega)), 1.0);
  model.omega = omega * std::exp(step);
  model.deviance = deviance - step * (2 * score - step * model.information);
  return step;
}

// Half the variance of the squared shocks, which is 1 for normal ones.
double dispersion(const std::vector<double>& squares, const std::vector<double>& past, double omega,
                  double gain) {
  double sum = 0;
  double sum_of_squares = 0;
  for (std::size_t t = 0; t < squares.size(); ++t) {
    const double shock = squares[t] / (omega + gain * past[t]);
    sum += shock;
    sum_of_squares += shock * shock;
  }
  return (sum_of_squares * static_cast<double>(squares.size()) / (sum * sum) - 1) / 2;
}

// For each memory, the gains from 0 until the deviance has risen far. Each starts from the last.
std::vector<Model> fit_models(const std::vector<double>& squares) {
  const double far = kFarDeviance * dispersion(squares, squares, 1, 0);
  std::vector<Model> models;
  for (int memory = 0; memory < kMemories; ++memory) {
    const std::vector<double> past = past_averages(squares, memory_at(memory));
    double least = std::numeric_limits<double>::infinity();
    double omega = 1 - gain_at(0);
    double before = 1;
    for (int gain = 0; gain < kGains; ++gain) {
      Model model{memory, gain, omega};
      for (int round = 0; round < 4; ++round) {
        if (std::abs(score_omega(squares, past, model)) < 0.05) break;
      }
      models.push_back(model);
      least = std::min(least, model.deviance);
      if (model.deviance > least + far) break;
      omega = std::max(model.omega * model.omega / before, kLeastOmega);
      before = model.omega;
    }
  }
  return models;
}

// The moment of order 2 p is finite if E (alpha z^2 + beta)^p < 1, here taken to second order.
double prior_weight(int memory, int gain, double scale, double tail_index) {
  const double alpha = gain_at(gain) * (1 - memory_at(memory));
  const bool has_moment =
      1 - alpha - memory_at(memory) > (tail_index / 2 - 1) * scale * alpha * alpha;
  return has_moment || gain == 0 ? gain_edge(gain + 1) - gain_edge(gain) : 0;
}

}  // namespace

VarianceLaw long_run_variance(const std::vector<double>& squares, double tail_index) {
  const auto is_square = [](double x) { return x >= 0 && std::isfinite(x); };
  if (squares.empty() || !std::all_of(squares.begin(), squares.end(), is_square)) {
    throw std::invalid_argument("The squares must be finite, and not negative.");
  }
  std::vector<Model> models = fit_models(squares);
  const auto fits_better = [](const Model& a, const Model& b) { return a.deviance < b.deviance; };
  const Model best = *std::min_element(models.begin(), models.end(), fits_better);
  const double scale = dispersion(squares, past_averages(squares, memory_at(best.memory)),
                                  best.omega, gain_at(best.gain));
  VarianceLaw law;
  if (!(scale > 0)) return law;
  const auto prior = [&](int memory, int gain) {
    return prior_weight(memory, gain, scale, tail_index);
  };
  const auto is_excluded = [&](const Model& model) { return prior(model.memory, model.gain) == 0; };
  models.erase(std::remove_if(models.begin(), models.end(), is_excluded), models.end());
  const double least = std::min_element(models.begin(), models.end(), fits_better)->deviance;
  double evidence = 0;
  for (const Model& model : models) {
    const double excess = (model.deviance - least) / scale;
    if (excess > kFarDeviance) continue;
    // Where omega is not told from 0, Laplace's method would give it no end of room.
    const double sd = std::min(std::sqrt(2 * scale / model.information), 1.0);
    law.weight.push_back(prior(model.memory, model.gain) * std::exp(-excess / 2) * sd);
    law.mean.push_back(std::log(model.omega / (1 - gain_at(model.gain))));
    law.sd.push_back(sd);
    evidence += law.weight.back();
  }
  for (double& weight : law.weight) weight /= evidence;
  double prior_mass = 0;
  for (int k = 0; k < kMemories * kGains; ++k) prior_mass += prior(k / kGains, k % kGains);
  // A constant variance has the deviance n.
  const auto count = static_cast<double>(squares.size());
  law.log_bayes_factor = std::log(evidence / prior_mass / std::sqrt(2 * scale / count)) +
                         (count - least) / (2 * scale);
  return law;
}

}  // namespace mcerror
