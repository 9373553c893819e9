#pragma once

#include <string>

namespace bench {

/// The path of the NVRTC that Culvert has opened in this process.
std::string loaded_nvrtc();

/// NVRTC as a program uses it by hand: its defaults, an architecture and the toolkit's include folders.
class BareNvrtc {
 public:
  explicit BareNvrtc(const std::string& path);

  /// Returns the cubin.
  [[nodiscard]] std::string compile(const std::string& source, const std::string& architecture) const;

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;

  std::string include_;
  void* library_;
};

}  // namespace bench
