//! The passes that suit code to a GPU.

pub mod add_on_multiplier;
pub mod pair_work_groups;
