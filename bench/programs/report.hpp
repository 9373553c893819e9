// How each program tells compare.py its time and its answer.
#pragma once

#include <chrono>
#include <cstdio>
#include <initializer_list>

class Stopwatch {
 public:
  void print() const {
    std::printf("seconds %.6f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline void print_answer(std::initializer_list<double> numbers) {
  std::printf("answer");
  for (const double number : numbers) std::printf(" %.9g", number);
  std::printf("\n");
}
