//! The passes that turn the IR into what Vulkan has.

pub mod array_access;
pub mod bias_addresses;
pub mod form_sub_groups;
pub mod join_falling_cases;
pub mod lay_out_local;
pub mod lay_out_private;
pub mod lock_local_atomics;
pub mod run_in_tiles;
pub mod spill_private;
pub mod split_global_accesses;
pub mod split_longs;
pub mod split_switches;
