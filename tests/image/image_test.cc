#include "core/image/image.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <random>

namespace oarlock::image {
namespace {

constexpr int kPixelBytes[] = {3, 3, 4, 4, 1};

// The definition of each filter, over every pixel of an axis.
std::vector<double> weights_at(Filter filter, double centre, double step, int pixels) {
  std::vector<double> weights;
  double sum = 0;
  for (int i = 0; i < pixels; ++i) {
    const double distance = std::abs(i + 0.5 - centre) / (filter == Filter::kAntialias ? std::max(step, 1.0) : 1.0);
    sum += weights.emplace_back(filter == Filter::kNearest ? i == std::floor(centre) : std::max(0.0, 1 - distance));
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

// Where the whole of the cropped picture lies along an axis of the tensor, which it may overhang.
struct Span {
  double start;
  double length;
};

Span span_of(Fit fit, int pixels, int elements, double smaller_zoom, double larger_zoom) {
  if (fit == Fit::kStretch) return {0, static_cast<double>(elements)};
  if (fit == Fit::kCover) return {(elements - pixels * larger_zoom) / 2, pixels * larger_zoom};
  const double length = std::max(1.0, std::round(pixels * smaller_zoom));
  return {fit == Fit::kPad ? std::floor((elements - length) / 2) : 0, length};
}

struct Case {
  Picture picture;
  Options options;
  int width, height, channels;
  std::vector<uint8_t> memory;  // With no room to spare, so that a sanitizer sees any overread.

  double pixel(int x, int y, int channel) const {
    const int format = static_cast<int>(picture.format);
    const uint8_t* bytes =
        picture.top_row + (options.crop.y + y) * picture.stride + (options.crop.x + x) * kPixelBytes[format];
    if (picture.format == PixelFormat::kGray) return bytes[0];
    const bool is_bgr = picture.format == PixelFormat::kBgr || picture.format == PixelFormat::kBgra;
    const double rgb[] = {1.0 * bytes[is_bgr ? 2 : 0], 1.0 * bytes[1], 1.0 * bytes[is_bgr ? 0 : 2]};
    if (channels == 1) return 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
    return rgb[options.channel_order == ChannelOrder::kBgr ? 2 - channel : channel];
  }

  double sample(const std::vector<double>& across, const std::vector<double>& down, int channel) const {
    double sum = 0;
    for (int y = 0; y < options.crop.height; ++y) {
      const double weight = down[static_cast<size_t>(y)];
      for (int x = 0; weight != 0 && x < options.crop.width; ++x) {
        if (across[static_cast<size_t>(x)] != 0) sum += weight * across[static_cast<size_t>(x)] * pixel(x, y, channel);
      }
    }
    return sum;
  }
};

Case random_case(std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  Case made = {.width = 1 + below(70), .height = 1 + below(9), .channels = below(4) == 0 ? 1 : 3};
  Rectangle& crop = made.options.crop;
  crop = {below(3), below(3), 1 + below(below(4) == 0 ? 700 : 150), 1 + below(20)};
  if (below(4) == 0) crop = {crop.x, crop.y, made.width, made.height};
  Picture& picture = made.picture;
  picture = {static_cast<PixelFormat>(below(5)), nullptr, crop.x + crop.width + below(2),
             crop.y + crop.height + below(2)};
  const int row_bytes = picture.width * kPixelBytes[static_cast<int>(picture.format)];
  const int stride = row_bytes + below(2) * below(9);
  const int last_row = stride * (picture.height - 1);
  made.memory.resize(static_cast<size_t>(last_row) + static_cast<size_t>(row_bytes));
  for (uint8_t& byte : made.memory) byte = static_cast<uint8_t>(random());
  picture.stride = below(2) ? stride : -stride;
  picture.top_row = made.memory.data() + (picture.stride < 0 ? last_row : 0);
  made.options = {crop,
                  static_cast<Fit>(below(4)),
                  static_cast<Filter>(below(3)),
                  static_cast<Layout>(below(2)),
                  static_cast<ChannelOrder>(below(2)),
                  {10, -20, 30},
                  {0.5f, 1.25f, 1},
                  {114, 0, 255}};
  return made;
}

bool is_tie(double centre) { return std::abs(centre - std::round(centre)) < 1e-9; }

TEST_CASE("every format, fit, filter and layout matches its formula") {
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    const Case given = random_case(random);
    const Options& options = given.options;
    const Rectangle& crop = options.crop;
    const bool is_nchw = options.layout == Layout::kNchw;
    const bool is_float = round % 4 != 0;
    const Tensor batch = Tensor::zeros(is_float ? DType::kFloat32 : DType::kUInt8,
                                       is_nchw ? Shape{3, given.channels, given.height, given.width}
                                               : Shape{3, given.height, given.width, given.channels});
    const Mapping mapping = to_tensor(given.picture, options, batch, 1);
    const auto element = [&](size_t i) -> double {
      return is_float ? batch.data<float>()[i] : batch.data<uint8_t>()[i];
    };

    const auto [smaller, larger] = std::minmax({1.0 * given.width / crop.width, 1.0 * given.height / crop.height});
    const Span columns = span_of(options.fit, crop.width, given.width, smaller, larger);
    const Span rows = span_of(options.fit, crop.height, given.height, smaller, larger);
    const double step_x = crop.width / columns.length, step_y = crop.height / rows.length;
    INFO("round " << round);
    REQUIRE(std::abs(mapping.offset_x + columns.start * mapping.scale_x - crop.x) < 1e-6);
    REQUIRE(std::abs(mapping.offset_y + (rows.start + rows.length) * mapping.scale_y - crop.y - crop.height) < 1e-6);

    const size_t slot_size = batch.size() / 3;
    double worst = 0;
    for (int x = 0; x < given.width; ++x) {
      const double centre_x = (x + 0.5 - columns.start) * step_x;
      const std::vector<double> across = weights_at(options.filter, centre_x, step_x, crop.width);
      for (int y = 0; y < given.height; ++y) {
        const double centre_y = (y + 0.5 - rows.start) * step_y;
        const std::vector<double> down = weights_at(options.filter, centre_y, step_y, crop.height);
        // Midway between two pixels, either is the nearest.
        if (options.filter == Filter::kNearest && (is_tie(centre_x) || is_tie(centre_y))) continue;
        const bool is_padding = centre_x < 0 || centre_x > crop.width || centre_y < 0 || centre_y > crop.height;
        for (int c = 0; c < given.channels; ++c) {
          const auto channel = static_cast<size_t>(c);
          const double pixel = is_padding ? options.pad[channel] : given.sample(across, down, c);
          const double exact = (pixel - options.mean[channel]) * options.scale[channel];
          const int at =
              is_nchw ? (c * given.height + y) * given.width + x : (y * given.width + x) * given.channels + c;
          const double error = std::abs(element(slot_size + static_cast<size_t>(at)) -
                                        (is_float ? exact : std::clamp(exact, 0.0, 255.0)));
          if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
        }
      }
    }
    REQUIRE(worst < (is_float ? 0 : 0.5) + 1e-3);
    double spilled = 0;
    for (size_t i = 0; i < slot_size; ++i) spilled += std::abs(element(i)) + std::abs(element(2 * slot_size + i));
    REQUIRE(spilled == 0);
  }
}

TEST_CASE("a wrong picture, crop or batch is refused by name") {
  using Catch::Matchers::ContainsSubstring;
  const uint8_t pixels[4 * 2 * 3] = {};
  const Picture picture = {PixelFormat::kRgb, pixels, 4, 2};
  const Tensor batch(DType::kFloat32, {1, 3, 2, 2});
  CHECK_THROWS_WITH(to_tensor({PixelFormat::kRgb, pixels, 0, 2}, {}, batch, 0), ContainsSubstring("not 0 x 2"));
  CHECK_THROWS_WITH(to_tensor({PixelFormat::kRgb, pixels, 4, 2, -11}, {}, batch, 0), ContainsSubstring("stride"));
  for (const Rectangle crop : {Rectangle{-1}, {4}, {0, 2}, {1, 0, 4}, {0, 1, 0, INT32_MAX}, {0, 0, -1}}) {
    CHECK_THROWS_WITH(to_tensor(picture, {crop}, batch, 0), ContainsSubstring("does not lie within"));
  }
  CHECK_THROWS_WITH(to_tensor(picture, {}, batch, 1), ContainsSubstring("no slot 1"));
  CHECK_THROWS_WITH(to_tensor(picture, {.layout = Layout::kNhwc}, batch, 0), ContainsSubstring("2 channels"));
  CHECK_THROWS_WITH(to_tensor(picture, {}, Tensor(DType::kInt32, {1, 3, 2, 2}), 0), ContainsSubstring("not int32"));
  CHECK_THROWS_WITH(to_tensor(picture, {}, Tensor(DType::kFloat32, {1, 3, 0, 2}), 0), ContainsSubstring("no slot"));
}

}  // namespace
}  // namespace oarlock::image
