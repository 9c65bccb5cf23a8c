//! Gives each kernel of a program to its target's back end.

use super::common::{
    assume, checks, fold_depth, keep_approximations, read_arguments_in_place, require_full_sub_groups,
};
use super::executable::{Kernel, Tailored};
use super::{Target, ptx, vulkan};
use crate::Result;
use crate::abi::descriptor::PrintfCall;
use crate::abi::facts::Facts;
use crate::front::spirv::translate::{Daring, TranslatedKernel};
use crate::ir::{Implicit, Module};
use crate::opt::unroll::Short;
use crate::opt::{Plan, Runner, clean_up, unroll_loops};

/// What the kernels of a program share.
pub struct Pipeline<'a> {
    target: &'a Target,
    module: &'a Module,
    printf_calls: &'a [PrintfCall],
    plan: &'a Plan,
}

impl<'a> Pipeline<'a> {
    pub fn new(target: &'a Target, module: &'a Module, printf_calls: &'a [PrintfCall], plan: &'a Plan) -> Self {
        Self { target, module, printf_calls, plan }
    }

    pub fn compile(&self, mut kernel: TranslatedKernel) -> Result<Kernel> {
        let Self { module, plan, .. } = *self;
        kernel.indexes_payload = self.target.indexes_payload(&kernel.descriptor);
        require_full_sub_groups(&kernel.function, &mut kernel.descriptor, module, self.target)?;
        checks::add(&mut kernel, module, self.target, plan)?;
        fold_depth::run(&mut kernel, module);
        let mut kernel = match self.target {
            Target::Vulkan(target) => vulkan::Pipeline { target, module, plan }.compile(kernel),
            Target::Ptx(target) => ptx::Pipeline { target, module, plan }.compile(kernel),
        }?;
        if kernel.descriptor.implicit_arguments.iter().any(|implicit| implicit.value == Implicit::PrintfBuffer) {
            kernel.descriptor.printf_calls = self.printf_calls.to_vec();
        }
        Ok(kernel)
    }

    pub fn tailor(&self, mut kernel: TranslatedKernel, facts: &Facts) -> Result<Tailored> {
        let mut runner = Runner::new(self.plan, &self.module.data);
        clean_up(&mut kernel.function, &runner)?;
        let short = if let Target::Ptx(_) = self.target { Short::All } else { Short::Intricate };
        unroll_loops(&mut kernel.function, &mut runner, short)?;
        // A copy of an argument would be filled with constants, and have to stay.
        kernel.indexes_payload = self.target.indexes_payload(&kernel.descriptor);
        read_arguments_in_place(&mut kernel, &runner)?;
        runner.run("keep_approximations", &mut kernel.function, keep_approximations::run)?;
        let facts = assume::run(&mut kernel, facts);
        runner.note_end("assume", &kernel.function)?;
        let (plain, mut others) = (self.compile(kernel.clone())?, Vec::new());
        let add_form = |others: &mut Vec<Kernel>, daring| -> Result<()> {
            let has_loops = plain.descriptor.steering.is_some();
            let other = has_loops.then(|| self.compile(TranslatedKernel { daring, ..kernel.clone() })).transpose()?;
            others.extend(other.filter(|other| *other != plain && !others.contains(other)));
            Ok(())
        };
        add_form(&mut others, Daring::Unrolling)?;
        add_form(&mut others, Daring::EarlyLoads)?;
        let has_daring = !others.is_empty();
        others.extend(plain.unpaired());
        // Only for PTX does the plain form run several rounds at a time.
        if let Target::Ptx(_) = self.target {
            add_form(&mut others, Daring::None)?;
        }
        Ok(Tailored { facts, plain, others, has_daring })
    }

    /// Runs the passes, and gives the IR that would be emitted.
    pub fn print(&self, kernel: &mut TranslatedKernel) -> Result<String> {
        let Self { module, plan, .. } = *self;
        kernel.indexes_payload = self.target.indexes_payload(&kernel.descriptor);
        checks::add(kernel, module, self.target, plan)?;
        let paired = match self.target {
            Target::Vulkan(target) => vulkan::Pipeline { target, module, plan }.run_passes(kernel)?.paired,
            Target::Ptx(target) => ptx::Pipeline { target, module, plan }.run_passes(kernel)?.paired,
        };
        let paired = paired.map(|function| format!("\n; in pairs\nkernel {function}"));
        Ok(module.print(&kernel.function) + &paired.unwrap_or_default())
    }
}
