//! The passes that turn the IR into what PTX has.

pub mod add_atomically;
pub mod avoid_defects;
mod convergence;
pub mod convert_packed;
pub mod drop_extensions;
pub mod fix_sizes;
pub mod forget_arguments;
pub mod keep_in_step;
pub mod lower_images;
pub mod lower_matrices;
pub mod lower_sub_groups;
pub mod pair_halves;
mod pixels;
mod retries;
pub mod shorten_divisions;
pub mod split_accesses;
