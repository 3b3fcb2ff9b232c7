// Uses the C interface and the C++ one in one program.

#include <shardwell.h>

#include <iostream>
#include <shardwell/codes/code.hpp>

int main() {
  sw_code* code = nullptr;
  std::cout << sw_status_name(sw_code_new("rs:0+0", &code));
  try {
    const shardwell::Code other{"rs:0+0"};
  } catch (const shardwell::InvalidArgument&) {
    std::cout << ", InvalidArgument\n";
  }
}
