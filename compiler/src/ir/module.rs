//! What the kernels of a program share.

use cranelift_entity::PrimaryMap;

use super::{Assembly, Callee, DataImage, Function, LocalVariable, SlotData};

/// A kernel's own function is not among `functions`, since nothing calls it.
#[derive(Default)]
pub struct Module {
    pub functions: PrimaryMap<Callee, Function>,
    pub locals: PrimaryMap<LocalVariable, SlotData>,
    pub data: DataImage,
    pub assemblies: Vec<Assembly>,
}
