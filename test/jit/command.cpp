#include "embed.cu.hpp"
#include "helpers.hpp"

namespace jit_test {
namespace {

Scratch::Outcome run_culvert(const Scratch& scratch, const std::string& arguments) {
  return scratch.shell("\"$CULVERT\" " + arguments);
}

TEST_CASE("the command tells misuse from failure") {
  const Scratch scratch;
  scratch.write("bad.cu", "no \"such\"\tthing");
  CHECK(run_culvert(scratch, "--help").status == 0);
  for (const char* wrong : {"", "build", "compile", "compile bad.cu --fast", "compile bad.cu -a", "cache drop",
                            "info -a sm_90", "embed bad.cu", "embed bad.cu -o ./bad.cu"}) {
    INFO(wrong);
    CHECK(run_culvert(scratch, wrong).status == 2);
  }
  const auto failed = run_culvert(scratch, "compile bad.cu --json 2>/dev/null");
  CHECK(failed.status == 1);
  CHECK_THAT(failed.output, ContainsSubstring(R"({"error": "cannot compile)") && ContainsSubstring(R"(no \"such\")"));
  CHECK(failed.output.find('\n') == failed.output.size() - 1);
}

TEST_CASE("info says what was found, or how to get it") {
  const Scratch scratch;
  const auto found = run_culvert(scratch, "info");
  CHECK(found.status == 0);
  CHECK_THAT(found.output, ContainsSubstring("libnvrtc") && ContainsSubstring(scratch.path("cache")));
  const Setting no_compiler("CULVERT_NVRTC", scratch.path("absent.so"));
  const auto missing = run_culvert(scratch, "info --json");
  CHECK(missing.status == 1);
  CHECK_THAT(missing.output, ContainsSubstring("\"nvrtc\": null") && ContainsSubstring("CULVERT_NVRTC"));
}

TEST_CASE("compile reports, writes each format and warms the cache") {
  const Scratch scratch;
  const std::string file = scratch.write("k.cu", "template <class T> __global__ void k(T*, U) {}");
  const std::string compile = "compile k.cu -a sm_90 -D U=short -k 'k<float>' ";
  CHECK_THAT(run_culvert(scratch, compile + "-o k.cubin").output,
             ContainsSubstring("void k<float>(float*, short)") && ContainsSubstring("registers"));
  CHECK(cu::detail::compile_file_for({90, 99000}, file, {.kernels = {"k<float>"}, .defines = {{"U", "short"}}})
            .from_cache());
  CHECK_THAT(run_culvert(scratch, compile + "-o k.bin --json").output, ContainsSubstring("\"from_cache\": true"));
  CHECK(run_culvert(scratch, compile + "-o k.ptx").status == 0);
  for (const char* name : {"k.cubin", "k.bin", "k.ptx"}) {
    CHECK(signature_of(cu::load_binary(scratch.path(name)), "k<float>") == "void k<float>(float*, short)");
  }
  CHECK_THAT(run_culvert(scratch, "cache list").output, ContainsSubstring("sm_90  k<float>"));
  CHECK_THAT(run_culvert(scratch, "cache clear").output, ContainsSubstring("Removed 2"));
  CHECK_THAT(run_culvert(scratch, "cache size --json").output, ContainsSubstring("\"entries\": 0"));
}

TEST_CASE("embed lists what it read") {
  const Scratch scratch;
  scratch.write("my headers/h.h", "");
  scratch.write("k.cu", "#include <h.h>\n#include <cuda_fp16.h>");
  REQUIRE(run_culvert(scratch, "embed k.cu -I 'my headers' -o k.hpp --depfile k.d").status == 0);
  CHECK(read(scratch.path("k.d")) == "k.hpp: " + scratch.path("k.cu") + ' ' + scratch.path("my\\ headers/h.h") + '\n');
  CHECK_THAT(read(scratch.path("k.hpp")), !ContainsSubstring(scratch.path("")));
}

TEST_CASE("an embedded file compiles with its headers") {
  const cu::Binary binary =
      cu::compile(embedded::embed::source, embedded::embed::options({.defines = {{"EXTRA", "short"}}}));
  CHECK(signature_of(binary, "embedded") == "void embedded(shapes::Inner, short)");
}

}  // namespace
}  // namespace jit_test
