#include "companions/ocr/recogniser.h"

#include <algorithm>
#include <utility>

#include "companions/ocr/config.h"
#include "companions/ocr/error.h"

namespace oarlock::ocr {
namespace {

constexpr int32_t kTrainingWidth = 320;  // A shorter line is padded to it.
constexpr int32_t kTrialWidth = 72;
constexpr double kMostProportion = 200;  // A longer line is squeezed, because attention costs the square of its length.
constexpr std::string_view kDictionaryKey = "character_dict";

// What a recogniser's files say about it.
struct Description {
  Config config;
  std::vector<std::string> entries;
  std::string dictionary_name;
};

Description describe(const Network& network, const Source& model, const std::optional<Source>& dictionary) {
  Description known = {Config::beside(model)};
  if (dictionary) {
    const std::string text = read_text(*dictionary);
    if (text.find(kDictionaryKey) == text.npos) return {std::move(known.config), split_lines(text), dictionary->name};
    known.config = Config(text, dictionary->name);
  } else if (const char* text = paddle_model_metadata(network.get(), "character")) {
    return {std::move(known.config), split_lines(read_text({model.name, text})), model.name};
  }
  const std::span<const std::string> entries = known.config.values(kDictionaryKey);
  known.entries.assign(entries.begin(), entries.end());
  known.dictionary_name = dictionary ? dictionary->name : known.config.name();
  return known;
}

// 32 before PP-OCRv3, and 48 since.
int32_t find_height(const Network& network, const Config& config) {
  for (const int32_t height : {config.number("image_shape", 1), network.declared_size().height}) {
    if (height >= kLeastLineHeight && height <= kMostLineHeight) return height;
  }
  const int32_t width = network.declared_size().width != 0 ? network.declared_size().width : kTrialWidth;
  return network.accepts({width, 48}) ? 48 : 32;
}

}  // namespace

Recogniser::Recogniser(const Source& source, const std::optional<Source>& dictionary, const Settings& settings)
    : network_("recognition", source, settings.model) {
  Description known = describe(network_, source, dictionary);
  height_ = settings.line_height != 0 ? settings.line_height : find_height(network_, known.config);
  const int32_t declared_width = network_.declared_size().width;
  if (declared_width != 0 && !network_.accepts({declared_width + kTrialWidth, height_})) only_width_ = declared_width;

  const Floats trial = run(Floats(1, {only_width_ != 0 ? only_width_ : kTrialWidth, height_}));
  if (known.entries.empty() && !dictionary) {
    throw Error(PADDLE_CODE_INVALID_ARGUMENT,
                network_.name() + " needs a dictionary: it has none in its metadata or in a .yml file of its name");
  }
  dictionary_ = Dictionary(std::move(known.entries), static_cast<size_t>(trial.shape().back()), known.dictionary_name,
                           network_.name());
}

int32_t Recogniser::width_for(Size longest) const {
  if (only_width_ != 0) return only_width_;
  return std::max(static_cast<int32_t>(height_ * std::min(longest.proportion(), kMostProportion)), kTrainingWidth);
}

// PP-OCRv1 joins the first two axes.
Floats Recogniser::run(const Floats& batch) const {
  Floats rows = network_.run(batch);
  const std::span<const int64_t> shape = rows.shape();
  const int64_t lines = batch.shape()[0];
  const bool has_steps = shape.size() == 3 ? shape[0] == lines : shape.size() == 2 && shape[0] > lines;
  const bool has_classes = has_steps && shape.back() >= 2 &&
                           (dictionary_.classes() == 0 || std::cmp_equal(shape.back(), dictionary_.classes()));
  if (!has_classes) network_.refuse(rows, "[lines, steps, classes]");
  return rows;
}

std::vector<Reading> Recogniser::read(std::span<const Picture> lines, int32_t width) const {
  const Floats batch(lines.size(), {width, height_});
  for (size_t i = 0; i < lines.size(); ++i) batch.fill_with_line(i, lines[i]);
  const Floats rows = run(batch);
  std::vector<Reading> readings(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) readings[i] = dictionary_.decode(rows.part(i, lines.size()));
  return readings;
}

}  // namespace oarlock::ocr
