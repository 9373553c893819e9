#include "compile_baseline.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <filesystem>
#include <stdexcept>

namespace bench {

std::string loaded_nvrtc() {
  std::string path;
  const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    if (std::filesystem::path(library->dlpi_name).filename().string().starts_with("libnvrtc.so"))
      *static_cast<std::string*>(found) = library->dlpi_name;
    return 0;
  };
  dl_iterate_phdr(note, &path);
  return path;
}

BareNvrtc::BareNvrtc(const std::string& path)
    : include_(std::filesystem::path(path).parent_path() / "../include"), library_(dlopen(path.c_str(), RTLD_NOW)) {
  if (library_ == nullptr) throw std::runtime_error("cannot open " + path);
  int major = 0;
  int minor = 0;
  call("nvrtcVersion", &major, &minor);
  const std::string builtins = "libnvrtc-builtins.so." + std::to_string(major) + '.' + std::to_string(minor);
  dlopen(std::filesystem::path(path).replace_filename(builtins).c_str(), RTLD_NOW);
}

template <class... Arguments>
void BareNvrtc::call(const char* name, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  if (function == nullptr || function(arguments...) != 0) throw std::runtime_error(std::string(name) + " failed");
}

std::string BareNvrtc::compile(const std::string& source, const std::string& architecture) const {
  const std::array<std::string, 3> flags{"-arch=" + architecture, "-I" + include_, "-I" + include_ + "/cccl"};
  const std::array pointers{flags[0].c_str(), flags[1].c_str(), flags[2].c_str()};
  void* program = nullptr;
  call("nvrtcCreateProgram", &program, source.c_str(), "source.cu", 0, nullptr, nullptr);
  call("nvrtcCompileProgram", program, static_cast<int>(pointers.size()), pointers.data());
  std::size_t size = 0;
  call("nvrtcGetCUBINSize", program, &size);
  std::string cubin(size, '\0');
  call("nvrtcGetCUBIN", program, cubin.data());
  call("nvrtcDestroyProgram", &program);
  return cubin;
}

}  // namespace bench
