#include "cli/summary.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "cli/files.h"

namespace oarlock::cli {

Statistics statistics_of(const Tensor& tensor) {
  const size_t size = tensor.size();
  if (size == 0) return {NAN, NAN, NAN};
  Statistics result = {INFINITY, -INFINITY, 0};
  const double share = 1 / static_cast<double>(size);
  for (size_t i = 0; i < size; ++i) {
    const double value = tensor.value(i);
    if (std::isnan(value)) return {NAN, NAN, NAN};
    result = {std::min(result.min, value), std::max(result.max, value), result.mean + value * share};
  }
  return result;
}

std::vector<std::vector<RankedClass>> top_classes(const Tensor& tensor, size_t count) {
  Shape shape = tensor.shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (tensor.dtype() > PADDLE_DTYPE_BFLOAT16 || shape.empty() || shape.size() > 2 || shape.back() < 2 || count == 0)
    return {};

  const auto classes = static_cast<size_t>(shape.back());
  std::vector<std::vector<RankedClass>> samples;
  std::vector<RankedClass> all(classes);
  for (size_t start = 0; start < tensor.size(); start += classes) {
    for (size_t i = 0; i < classes; ++i) all[i] = {i, tensor.value(start + i)};
    const auto last = all.begin() + static_cast<ptrdiff_t>(std::min(count, classes));
    // A NaN comes first, where it will be seen.
    std::ranges::partial_sort(all, last, {}, [](const RankedClass& ranked) {
      return std::tuple(!std::isnan(ranked.score), std::isnan(ranked.score) ? 0 : -ranked.score, ranked.index);
    });
    samples.emplace_back(all.begin(), last);
  }
  return samples;
}

std::vector<std::string> read_labels(const std::string& path) {
  const std::string file = read_file(path);
  if (file.starts_with("\xFF\xFE") || file.starts_with("\xFE\xFF"))
    throw Failure("'" + path + "' is UTF-16, not UTF-8");
  std::vector<std::string> labels;
  for (size_t start = file.starts_with("\xEF\xBB\xBF") ? 3 : 0; start < file.size();) {
    const size_t end = std::min(file.find('\n', start), file.size());
    std::string& label = labels.emplace_back(file, start, end - start);
    if (label.ends_with('\r')) label.pop_back();
    start = end + 1;
  }
  return labels;
}

}  // namespace oarlock::cli
