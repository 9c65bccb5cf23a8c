//! The passes that turn the IR into what Vulkan has.

mod address;
pub mod array_access;
pub mod bind_images;
pub mod form_sub_groups;
pub mod lay_out_local;
pub mod lay_out_payload;
pub mod lay_out_private;
pub mod run_in_tiles;
pub mod split_global_accesses;
pub mod widen_integers;
