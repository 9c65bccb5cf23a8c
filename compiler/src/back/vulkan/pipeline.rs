//! The passes that take a kernel to SPIR-V, in order.

use super::legalise::{
    bias_addresses, form_sub_groups, join_falling_cases, lay_out_local, lay_out_private, run_in_tiles, spill_private,
    split_global_accesses, split_longs, split_switches,
};
use super::{VulkanTarget, emit, quirks, rules};
use crate::analysis::CallGraph;
use crate::back::common::{
    add_on_multiplier, bind_images, keep_small_sums, lay_out_payload, merge_accesses, optimise_accesses,
    pair_work_groups, split_sub_groups, widen_integers,
};
use crate::back::executable::Kernel;
use crate::front::spirv::translate::{Daring, TranslatedKernel};
use crate::ir::{Callee, Function, Module, Space, verify};
use crate::opt::resolve_spaces::Ambiguous;
use crate::opt::unroll::Short;
use crate::opt::{Plan, Runner, clean_up, locate_program_data, optimise, resolve_spaces};
use crate::{Error, Result};

pub struct Pipeline<'a> {
    pub target: &'a VulkanTarget,
    pub module: &'a Module,
    pub plan: &'a Plan,
}

/// What goes into the modules beside the kernel's own function.
pub struct Rest {
    pub paired: Option<Function>,
    callees: Vec<(Callee, Function)>,
}

impl Pipeline<'_> {
    pub fn compile(&self, mut kernel: TranslatedKernel) -> Result<Kernel> {
        let Rest { paired, callees } = self.run_passes(&mut kernel)?;
        let TranslatedKernel { function, descriptor, math, .. } = kernel;
        let emit = |function: &Function| emit::emit(function, &callees, &descriptor, math, self.target);
        let (code, paired_code) = (emit(&function)?, paired.as_ref().map(emit).transpose()?);
        Ok(Kernel { descriptor, code, paired_code })
    }

    pub fn run_passes(&self, kernel: &mut TranslatedKernel) -> Result<Rest> {
        let runner = &mut Runner::new(self.plan, &self.module.data);
        self.refuse_recursion(&kernel.function)?;
        if !self.target.keeps_calls {
            runner.require(&kernel.function, rules::no_calls)?;
        }
        self.optimise(kernel, runner)?;
        self.lay_out_memory(kernel, runner)?;
        self.legalise(&mut kernel.function, runner)?;
        let legalised = |callee| {
            let (mut function, runner) =
                (self.module.functions[callee].clone(), &mut Runner::new(self.plan, &self.module.data));
            flatten_switches(&mut function, runner)?;
            self.legalise(&mut function, runner).map(|()| (callee, function))
        };
        let callees = self.module.reachable_from(&kernel.function).into_iter().map(legalised).collect::<Result<_>>()?;
        self.make_forms(kernel, callees, runner)
    }

    fn refuse_recursion(&self, kernel: &Function) -> Result<()> {
        let graph = CallGraph::new(&self.module.functions, [kernel])?;
        let recursive = graph.order.iter().rev().filter(|&&callee| graph.recursive.contains(callee));
        let names: Vec<String> =
            recursive.take(3).map(|&callee| format!("`{}`", self.module.functions[callee].name)).collect();
        let Some((first, others)) = names.split_first() else { return Ok(()) };
        let others = if others.is_empty() { String::new() } else { format!(" (as is {})", others.join(" and ")) };
        Err(Error::Program(format!("{first} is recursive{others}, which a device cannot run through Vulkan")))
    }

    fn optimise(&self, kernel: &mut TranslatedKernel, runner: &mut Runner) -> Result<()> {
        let TranslatedKernel { function, descriptor, daring, .. } = kernel;
        clean_up(function, runner)?;
        runner.try_run("form_sub_groups", function, |f| form_sub_groups::run(f, descriptor, self.target))?;
        runner.run("split_sub_groups", function, |f| split_sub_groups::run(f, descriptor, self.target))?;
        if descriptor.uses_sub_groups {
            clean_up(function, runner)?;
        }
        optimise(function, runner, if *daring == Daring::Unrolling { Short::Longer } else { Short::Intricate })?;
        runner.run("bind_images", function, |f| bind_images::run(f, descriptor))?;
        runner.require(function, rules::images_are_bound)?;
        runner.run("resolve_spaces", function, |f| {
            resolve_spaces::run(f, &descriptor.pointer_arguments(), Ambiguous::Dispatched)
        })?;
        runner.require(function, verify::no_generic_accesses)?;
        optimise_accesses(kernel, self.target, None, runner)
    }

    fn lay_out_memory(&self, kernel: &mut TranslatedKernel, runner: &Runner) -> Result<()> {
        let (TranslatedKernel { function, descriptor, .. }, target) = (kernel, self.target);
        flatten_switches(function, runner)?;
        if target.aliases_local_memory() {
            runner.run("merge_local_accesses", function, |f| {
                merge_accesses::run(f, Space::Local, &[], &self.module.locals)
            })?;
        }
        runner.try_run("lay_out_private", function, |f| lay_out_private::run(f, descriptor, target))?;
        runner.run("spill_private", function, |f| spill_private::run(f, descriptor, target.private_bytes))?;
        runner
            .try_run("lay_out_local", function, |f| lay_out_local::run(f, descriptor, &self.module.locals, target))?;
        runner.run("locate_program_data", function, locate_program_data::run)
    }

    fn legalise(&self, function: &mut Function, runner: &mut Runner) -> Result<()> {
        let target = self.target;
        if target.float_atomic_add && target.single.keeps_denormals {
            runner.run("keep_small_sums", function, keep_small_sums::run)?;
        }
        runner.run("split_global_accesses", function, |f| split_global_accesses::run(f, target))?;
        runner.run("widen_integers", function, widen_integers::run)?;
        quirks::run(function, target, runner)?;
        clean_up(function, runner)?;
        runner.require(function, rules::memory_is_laid_out)?;
        if target.adds_on_multiplier {
            runner.run("add_on_multiplier", function, add_on_multiplier::run)?;
        }
        Ok(())
    }

    /// All forms of a kernel read the same payload.
    fn make_forms(
        &self,
        kernel: &mut TranslatedKernel,
        mut callees: Vec<(Callee, Function)>,
        runner: &mut Runner,
    ) -> Result<Rest> {
        let mut paired = self.pair(kernel, runner)?;
        let TranslatedKernel { function, descriptor, .. } = kernel;
        descriptor.operations = function.placed_insts().count() as u32;
        for (_, callee) in &callees {
            descriptor.operations += callee.placed_insts().count() as u32;
            lay_out_payload::append_implicits(callee, descriptor);
        }
        runner.run("run_in_tiles", function, |f| run_in_tiles::run(f, descriptor))?;
        runner.run("lay_out_payload", function, |f| {
            lay_out_payload::run(f, descriptor, self.target.push_constant_bytes)
        })?;
        runner.require(function, rules::payload_is_laid_out)?;
        for other in paired.iter_mut().chain(callees.iter_mut().map(|(_, callee)| callee)) {
            runner.run("lay_out_payload", other, |f| lay_out_payload::read(f, descriptor))?;
        }
        for each in [function].into_iter().chain(&mut paired).chain(callees.iter_mut().map(|(_, callee)| callee)) {
            self.fit_addresses(each, runner)?;
        }
        Ok(Rest { paired, callees })
    }

    /// Comes last, as the other passes add accesses and 64-bit arithmetic of their own.
    fn fit_addresses(&self, function: &mut Function, runner: &Runner) -> Result<()> {
        let VulkanTarget { address_bias, int64, .. } = *self.target;
        if address_bias != 0 {
            runner.run("bias_addresses", function, |f| bias_addresses::run(f, address_bias))?;
        }
        if !int64 {
            runner.run("split_longs", function, split_longs::run)?;
        }
        if address_bias != 0 || !int64 { clean_up(function, runner) } else { Ok(()) }
    }

    fn pair(&self, kernel: &mut TranslatedKernel, runner: &Runner) -> Result<Option<Function>> {
        if !self.target.pairs_work_groups || kernel.descriptor.uses_sub_groups || kernel.descriptor.spilled_bytes > 0 {
            return Ok(None);
        }
        pair_work_groups::make_form(&kernel.function, &mut kernel.descriptor, runner)
    }
}

fn flatten_switches(function: &mut Function, runner: &Runner) -> Result<()> {
    runner.run("join_falling_cases", function, join_falling_cases::run)?;
    runner.run("split_switches", function, split_switches::run)
}
