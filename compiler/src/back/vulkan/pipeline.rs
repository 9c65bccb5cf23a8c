//! The passes that take a kernel to SPIR-V, in order.

use cranelift_entity::PrimaryMap;

use super::legalise::{form_sub_groups, lay_out_local, lay_out_private, run_in_tiles, split_global_accesses};
use super::structurise::structurise;
use super::{VulkanTarget, emit, quirks};
use crate::abi::descriptor::PrintfCall;
use crate::abi::written_arguments;
use crate::back::Target;
use crate::back::common::{add_on_multiplier, bind_images, lay_out_payload, pair_work_groups, widen_integers};
use crate::back::executable::Kernel;
use crate::front::spirv::translate::TranslatedKernel;
use crate::ir::{DataImage, Function, Implicit, LocalVariable, SlotData, verify};
use crate::opt::{clean_up, eliminate_loads, make_reducible, resolve_spaces, separate_loops, trim_stores, unroll};
use crate::{Error, Result};

/// What the kernels of a program share.
pub struct Pipeline<'a> {
    pub target: &'a VulkanTarget,
    pub data: &'a DataImage,
    pub locals: &'a PrimaryMap<LocalVariable, SlotData>,
    pub printf_calls: &'a [PrintfCall],
}

impl<'a> Pipeline<'a> {
    pub fn new(
        target: &'a Target,
        data: &'a DataImage,
        locals: &'a PrimaryMap<LocalVariable, SlotData>,
        printf_calls: &'a [PrintfCall],
    ) -> Self {
        let Target::Vulkan(target) = target else { unreachable!("another back end lowers for it") };
        Self { target, data, locals, printf_calls }
    }

    pub fn compile(&self, mut kernel: TranslatedKernel) -> Result<Kernel> {
        self.run_passes(&mut kernel)?;
        let paired = self.make_forms(&mut kernel)?;
        let TranslatedKernel { function, descriptor, math, .. } = kernel;
        let emit = |function: &Function| emit::emit(function, &structurise(function)?, &descriptor, math, self.target);
        let (code, paired_code) = (emit(&function)?, paired.as_ref().map(emit).transpose()?);
        Ok(Kernel { descriptor, code, paired_code })
    }

    pub fn print(&self, mut kernel: TranslatedKernel) -> Result<String> {
        self.run_passes(&mut kernel)?;
        let paired = self.make_forms(&mut kernel)?.map(|function| format!("in pairs\n{function}"));
        Ok(format!("kernel {}\n{}{}", kernel.descriptor.name, kernel.function, paired.unwrap_or_default()))
    }

    fn run_passes(&self, kernel: &mut TranslatedKernel) -> Result<()> {
        let TranslatedKernel { function, descriptor, restricted, .. } = kernel;
        let (target, data) = (self.target, self.data);
        let tidy = |function: &mut Function, after: &str| {
            check(function, after)?;
            clean_up(function, data);
            check(function, "a clean-up")
        };
        tidy(function, "translation")?;
        form_sub_groups::run(function, descriptor, target)?;
        if descriptor.uses_sub_groups {
            tidy(function, "forming sub-groups")?;
        }
        make_reducible::run(function, data)?;
        separate_loops::run(function)?;
        unroll::run(function, data)?;
        bind_images::run(function, descriptor);
        resolve_spaces::run(function, &descriptor.pointer_arguments());
        trim_stores::run(function);
        tidy(function, "resolving address spaces")?;

        written_arguments::run(function, descriptor, restricted, data);
        eliminate_loads::run(function);
        lay_out_private::run(function, descriptor, target)?;
        lay_out_local::run(function, descriptor, self.locals, target)?;
        lay_out_payload::locate_program_data(function);
        split_global_accesses::run(function, target);
        widen_integers::run(function);
        quirks::run(function, target);
        tidy(function, "laying out memory")?;
        if target.adds_on_multiplier {
            add_on_multiplier::run(function);
        }
        Ok(())
    }

    /// Gives the paired form, if there is one. All forms of a kernel read the same payload.
    fn make_forms(&self, kernel: &mut TranslatedKernel) -> Result<Option<Function>> {
        let mut paired = self.pair(kernel)?;
        let TranslatedKernel { function, descriptor, .. } = kernel;
        descriptor.operations = function.placed_insts().count() as u32;
        run_in_tiles::run(function, descriptor);
        lay_out_payload::run(function, descriptor, self.target.push_constant_bytes);
        paired.iter_mut().for_each(|paired| lay_out_payload::read(paired, descriptor));
        if descriptor.implicit_arguments.iter().any(|implicit| implicit.value == Implicit::PrintfBuffer) {
            descriptor.printf_calls = self.printf_calls.to_vec();
        }
        check(function, "laying out the payload").map(|()| paired)
    }

    fn pair(&self, kernel: &mut TranslatedKernel) -> Result<Option<Function>> {
        let wanted = self.target.pairs_work_groups && !kernel.descriptor.uses_sub_groups;
        let Some((mut paired, axis)) = wanted.then(|| pair_work_groups::run(&kernel.function)).flatten() else {
            return Ok(None);
        };
        kernel.descriptor.paired_axis = Some(axis);
        clean_up(&mut paired, self.data);
        check(&paired, "pairing work-groups").map(|()| Some(paired))
    }
}

fn check(function: &Function, after: &str) -> Result<()> {
    if cfg!(debug_assertions) {
        verify::verify(function).map_err(|reason| Error::Internal(format!("after {after}, {reason}")))?;
    }
    Ok(())
}
