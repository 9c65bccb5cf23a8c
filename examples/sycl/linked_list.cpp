// Builds a linked list on the host, in shared memory, and walks it on the device.
#include <sycl/sycl.hpp>

#include <cstdio>

struct Node {
  Node *next;
  int value;
};

int main() {
  sycl::queue queue;
  Node *head = nullptr;
  for (int value = 1; value <= 1000; value++) head = new (sycl::malloc_shared<Node>(1, queue)) Node{head, value};

  int *sum = sycl::malloc_host<int>(1, queue);
  queue.single_task([=] {
    *sum = 0;
    for (const Node *node = head; node; node = node->next) *sum += node->value;
  }).wait();

  const int result = *sum;
  std::printf("%s adds up to %d\n", queue.get_device().get_info<sycl::info::device::name>().c_str(), result);
  while (head) sycl::free(std::exchange(head, head->next), queue);
  sycl::free(sum, queue);
  return result != 500500;
}
