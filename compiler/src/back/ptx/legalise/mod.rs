//! The passes that turn the IR into what PTX has.

pub mod avoid_defects;
mod convergence;
pub mod fix_sizes;
pub mod lower_images;
pub mod lower_matrices;
pub mod lower_sub_groups;
mod pixels;
pub mod shorten_divisions;
pub mod split_accesses;
