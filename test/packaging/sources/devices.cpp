#include <culvert/culvert.hpp>
#include <iostream>

int main() { std::cout << culvert::devices().size() << " devices\n"; }
