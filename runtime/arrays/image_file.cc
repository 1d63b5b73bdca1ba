// Both libraries report errors with longjmp. So the functions that call them hold nothing that has
// a destructor, and their decoder owns whatever does.

#include "runtime/arrays/image_file.h"

// clang-format off: each of the first three needs the one before.
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on
#include <png.h>

#include <csetjmp>
#include <utility>

#include "absl/strings/match.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"

namespace frit {
namespace {

// A header of a few bytes can claim any size.
constexpr int64_t kMaxImageElements = int64_t{1} << 29;

class Decoder {
 public:
  Decoder(absl::string_view file, const ImageOptions& options) : file_(file), options_(options) {}
  virtual ~Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  absl::StatusOr<Tensor> Decode() {
    if (!Attempt(&Decoder::ReadHeader)) return InvalidArgument("the image is damaged: ", error_);
    const Shape shape = {height_, width_, channels_};
    if (CheckedNumElements(shape).value_or(INT64_MAX) > kMaxImageElements) {
      return InvalidArgument("an image of ", DimsToString(shape), " is too large");
    }
    FRIT_ASSIGN_OR_RETURN(image_, Tensor::Allocate(dtype_, shape));
    if (!Attempt(&Decoder::ReadPixels)) return InvalidArgument("the image is damaged: ", error_);
    return image_;
  }

 protected:
  virtual void ReadHeader() = 0;
  virtual void ReadPixels() = 0;

  [[noreturn]] void Fail(const char* message) {
    error_ = message;
    std::longjmp(on_error_, 1);
  }

  unsigned char* Row(int64_t y) {
    return static_cast<unsigned char*>(image_.mutable_data()) +
           y * width_ * channels_ * ByteWidth(dtype_);
  }

  absl::string_view file_;
  const ImageOptions& options_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  int64_t channels_ = 0;
  DType dtype_ = DType::kUInt8;

 private:
  bool Attempt(void (Decoder::*step)()) {
    if (setjmp(on_error_) != 0) return false;
    (this->*step)();
    return true;
  }

  std::jmp_buf on_error_;
  std::string error_;
  Tensor image_;
};

class JpegDecoder final : public Decoder {
 public:
  using Decoder::Decoder;
  ~JpegDecoder() override { jpeg_destroy_decompress(&jpeg_); }

 private:
  static void OnError(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    static_cast<JpegDecoder*>(jpeg->client_data)->Fail(message);
  }

  // The library would only warn that the file ends early, and fill the rest with grey.
  static void OnWarning(j_common_ptr jpeg, int /*level*/) {
    if (jpeg->err->msg_code == JWRN_JPEG_EOF) OnError(jpeg);
  }

  void ReadHeader() override {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = OnError;
    errors_.emit_message = OnWarning;
    jpeg_.client_data = this;
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file_.data()), file_.size());
    jpeg_read_header(&jpeg_, TRUE);
    channels_ = options_.channels > 0 ? options_.channels : std::min(jpeg_.num_components, 3);
    if (channels_ != 1 && channels_ != 3) Fail("a JPEG file gives 1 or 3 channels");
    jpeg_.out_color_space = channels_ == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = options_.shrink_by;
    jpeg_.dct_method = options_.fast_dct ? JDCT_IFAST : JDCT_ISLOW;
    jpeg_.do_fancy_upsampling = options_.smooth_chroma ? TRUE : FALSE;
    jpeg_calc_output_dimensions(&jpeg_);
    height_ = jpeg_.output_height;
    width_ = jpeg_.output_width;
  }

  void ReadPixels() override {
    jpeg_start_decompress(&jpeg_);
    for (int64_t y = 0; y < height_; ++y) {
      unsigned char* row = Row(y);
      if (jpeg_read_scanlines(&jpeg_, &row, 1) != 1) Fail("it is cut short");
    }
  }

  jpeg_decompress_struct jpeg_ = {};
  jpeg_error_mgr errors_ = {};
};

class PngDecoder final : public Decoder {
 public:
  using Decoder::Decoder;
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

 private:
  static PngDecoder& Self(png_structp png) {
    return *static_cast<PngDecoder*>(png_get_error_ptr(png));
  }

  static void Read(png_structp png, png_bytep destination, size_t count) {
    const std::optional<absl::string_view> bytes = TakeBytes(Self(png).file_, count);
    if (!bytes) Self(png).Fail("it is cut short");
    std::memcpy(destination, bytes->data(), count);
  }

  void ReadHeader() override {
    png_ = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, this,
        [](png_structp png, const char* message) { Self(png).Fail(message); },
        [](png_structp, const char*) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) Fail("out of memory");
    png_set_read_fn(png_, nullptr, Read);
    png_read_info(png_, info_);
    height_ = png_get_image_height(png_, info_);
    width_ = png_get_image_width(png_, info_);
    RequestChannels();
    if (options_.sixteen_bits) {
      dtype_ = DType::kUInt16;
      png_set_expand_16(png_);
    } else {
      png_set_strip_16(png_);
    }
    passes_ = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    if (std::cmp_not_equal(png_get_rowbytes(png_, info_), width_ * channels_ * ByteWidth(dtype_))) {
      Fail("it cannot give that many channels");
    }
  }

  void RequestChannels() {
    const int type = png_get_color_type(png_, info_);
    const bool has_key = png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    const int stored =
        type == PNG_COLOR_TYPE_PALETTE ? (has_key ? 4 : 3) : png_get_channels(png_, info_);
    channels_ = options_.channels > 0 ? options_.channels : stored;
    png_set_expand(png_);
    if (channels_ % 2 == 0) {
      png_set_add_alpha(png_, 0xffff, PNG_FILLER_AFTER);
    } else {
      png_set_strip_alpha(png_);
    }
    if (channels_ < 3 && stored >= 3)
      png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (channels_ >= 3 && stored < 3) png_set_gray_to_rgb(png_);
  }

  void ReadPixels() override {
    for (int64_t i = 0; i < passes_ * height_; ++i) png_read_row(png_, Row(i % height_), nullptr);
  }

  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  int passes_ = 1;
};

}  // namespace

absl::StatusOr<Tensor> DecodeImageFile(absl::string_view file, const ImageOptions& options) {
  if (absl::StartsWith(file, "\xff\xd8\xff")) return JpegDecoder(file, options).Decode();
  if (absl::StartsWith(file, "\x89PNG")) {
    FRIT_ASSIGN_OR_RETURN(Tensor image, PngDecoder(file, options).Decode());
    NormalizeElements(image, /*big_endian=*/options.sixteen_bits);
    return image;
  }
  if (absl::StartsWith(file, "GIF8") || absl::StartsWith(file, "BM") ||
      absl::StartsWith(file, "RIFF")) {
    return Unimplemented("Frit decodes JPEG and PNG images, but not GIF, BMP or WebP");
  }
  return InvalidArgument("Unknown image file format. JPEG or PNG required.");
}

}  // namespace frit
