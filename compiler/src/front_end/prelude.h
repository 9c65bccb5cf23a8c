// Goes before every source. It holds what clang lacks, and stand-ins for what llvm-spirv cannot translate.
