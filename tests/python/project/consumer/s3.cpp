#include <iostream>

#include <shardwell/device/s3.hpp>

// Opening a device makes no request.
int main() {
  std::cout << shardwell::s3_opener()("s3://bucket/folder?endpoint=http://127.0.0.1:9")->disk()
            << '\n';
}
