#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace culvert::command {

/// The text of one JSON value.
class Json {
 public:
  Json() = default;
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral T>
  Json(T value) : text_(std::to_string(value)) {}

  static Json array(const std::vector<Json>& items);
  static Json object(std::initializer_list<std::pair<const char*, Json>> members);

  [[nodiscard]] bool is_null() const { return text_ == "null"; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

}  // namespace culvert::command
