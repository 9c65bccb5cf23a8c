//! The passes that turn the IR into what PTX has.

pub mod avoid_defects;
mod convergence;
pub mod drop_extensions;
pub mod fix_sizes;
pub mod forget_arguments;
pub mod lower_images;
pub mod lower_matrices;
pub mod lower_sub_groups;
pub mod pair_halves;
mod pixels;
pub mod shorten_divisions;
pub mod split_accesses;
